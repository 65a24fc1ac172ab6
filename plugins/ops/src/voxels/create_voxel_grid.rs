//! Sparse rows into a dense grid, as in PointPillars' scatter.

use super::{TOO_MANY_CELLS, has_too_many_cells};
use crate::Extent::{self, AtLeast, Each, Named};
use crate::{
    Attribute, Element, Form, Input, Kind, LARGEST_INT, Operator, Output, OutputElement, Value,
};

/// With a batch and channels, this makes TensorRT's largest rank.
pub const MOST_AXES: usize = 6;

pub static GRID_SHAPE: Attribute = Attribute {
    name: "grid_shape",
    doc: "The length of each axis of the grid.",
    kind: Kind::Ints { count: 1..=MOST_AXES, each: 1..=LARGEST_INT },
    default: None,
};

pub static WRAP_NEGATIVE: Attribute = Attribute {
    name: "wrap_negative",
    doc: "Whether a negative index counts from the end of its axis, as in PyTorch and ScatterND.",
    kind: Kind::FLAG,
    default: Some(Value::Int(0)),
};

pub static CHANNELS_FIRST: Attribute = Attribute {
    name: "channels_first",
    doc: "Whether the channels come before the grid's axes, as a convolution takes them.",
    kind: Kind::FLAG,
    default: Some(Value::Int(0)),
};

const B: Extent = Named("B");
const C: Extent = Named("C");
const K: Extent = AtLeast("K", |attributes| attributes.ints(&GRID_SHAPE).len() as i64);
const M: Extent = Named("M");
const N: Extent = Named("N");
const GRID: Extent = Each(&GRID_SHAPE);

const ONE: &[&[Extent]] = &[&[N, C], &[M, K], &[N], &[M]];
const BATCH: &[&[Extent]] = &[&[B, N, C], &[B, M, K], &[B, N], &[B, M]];

pub static OPERATOR: Operator = Operator {
    name: "CreateVoxelGrid",
    summary: "Writes rows of features into a dense grid of zeros, as in pillar scatter.",
    definition: "\
The i-th kept row of `features` goes to the cell that the i-th kept row of `indices` names, as in
`grid[indices[indices_mask].unbind(1)] = features[features_mask]`. If one mask keeps more rows than
the other, its last ones are left over. Each item of a batch is paired and written on its own.

`indices` has a column for each axis of the grid, and any further columns are ignored. A row that
points outside the grid writes nothing, but still takes its row of features. Where several rows name
one cell, the last wins. Features are copied as they are, NaN included.",
    attributes: &[&GRID_SHAPE, &WRAP_NEGATIVE, &CHANNELS_FIRST],
    inputs: &[
        Input { name: "features", doc: "Rows of C channels.", elements: Element::FLOATS },
        Input { name: "indices", doc: "Rows that name cells.", elements: Element::INDICES },
        Input {
            name: "features_mask",
            doc: "Optional. Not 0 for the rows of `features` to keep.",
            elements: Element::MASKS,
        },
        Input {
            name: "indices_mask",
            doc: "Optional. Not 0 for the rows of `indices` to keep.",
            elements: Element::MASKS,
        },
    ],
    outputs: &[Output {
        name: "grid",
        doc: "The features of every cell.",
        element: OutputElement::LikeInput(0),
    }],
    forms: &[
        Form { inputs: ONE, outputs: &[&[GRID, C]] },
        Form { inputs: ONE, outputs: &[&[C, GRID]] },
        Form { inputs: BATCH, outputs: &[&[B, GRID, C]] },
        Form { inputs: BATCH, outputs: &[&[B, C, GRID]] },
    ],
    conflict: |attributes, form| {
        if has_too_many_cells(attributes.ints(&GRID_SHAPE)) {
            return Some(TOO_MANY_CELLS);
        }
        let ends_with_grid = matches!(form.outputs[0], [.., Each(_)]);
        (ends_with_grid != attributes.flag(&CHANNELS_FIRST))
            .then_some("`channels_first` asks for the other layout")
    },
};
