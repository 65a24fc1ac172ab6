//! Sparse rows into a dense grid, as in PointPillars' scatter.

mod fallback;
mod kernel;
mod launch;

use trtmend_sdk::contract::Extent::{self, AtLeast, Count, Each, Named, Product};
use trtmend_sdk::contract::{Condition, Contract, Element, Form, Input, LARGEST_INT, Output};
use trtmend_sdk::{Operator, attributes};

use crate::common::{NAMESPACE, few_enough};

/// With a batch and channels, this makes TensorRT's largest rank.
pub const MOST_AXES: usize = 6;

attributes! {
    pub struct Settings {
        /// The length of each axis of the grid.
        grid_shape: Vec<i64>, in 1..=LARGEST_INT, count 1..=MOST_AXES;
        /// Whether a negative index counts from the end of its axis, as in PyTorch and ScatterND.
        /// Otherwise its row is outside the grid.
        wrap_negative: bool = true;
        /// Whether the channels come before the grid's axes, as a convolution takes them.
        channels_first: bool = false;
    }
}

const B: Extent = Named("B");
const C: Extent = Named("C");
const K: Extent = AtLeast("K", &Count(Settings::NAMES.grid_shape));
const M: Extent = Named("M");
const N: Extent = Named("N");
const GRID: Extent = Each(Settings::NAMES.grid_shape);

const ONE: &[&[Extent]] = &[&[N, C], &[M, K], &[N], &[M]];
const BATCH: &[&[Extent]] = &[&[B, N, C], &[B, M, K], &[B, N], &[B, M]];

const fn channels_first(wanted: bool) -> Condition {
    Condition::flag(
        Settings::NAMES.channels_first,
        wanted,
        "`channels_first` asks for the other layout",
    )
}

pub static OPERATOR: Operator = Operator::new(CONTRACT, fallback::write)
    .plan(launch::PLAN)
    .spellings(&["*::CreateVoxelGrid=CreateVoxelGrid"])
    .known_as(KNOWN_AS);

const KNOWN_AS: &str =
    "`PointPillarScatter` in OpenPCDet, `dense()` in spconv, and NVIDIA's `PillarScatterPlugin`";

const CONTRACT: Contract = Contract {
    namespace: NAMESPACE,
    name: "CreateVoxelGrid",
    summary: "Writes rows of features into a dense grid of zeros, as in pillar scatter.",
    definition: "\
The i-th kept row of `features` goes to the cell that the i-th kept row of `indices` names, as in
`grid[indices[indices_mask].unbind(1)] = features[features_mask]`. If one mask keeps more rows than
the other, its last ones are left over. Each item of a batch is paired and written on its own.

`indices` has a column for each axis of the grid, and any further columns are ignored. A row that
points outside the grid writes nothing, but still takes its row of features. Where several rows name
one cell, the last wins. Features are copied as they are, NaN included.",
    attributes: Settings::DECLARED,
    conditions: &[few_enough(Product(Settings::NAMES.grid_shape))],
    inputs: &[
        Input::new("features", "Rows of C channels.", Element::FLOATS).narrowable(),
        Input::new("indices", "Rows that name cells.", Element::INDICES),
        Input::mask("features_mask", "Optional. Not 0 for the rows of `features` to keep.", 0),
        Input::mask("indices_mask", "Optional. Not 0 for the rows of `indices` to keep.", 1),
    ],
    outputs: &[Output::like("grid", "The features of every cell.", 0)],
    forms: &[
        Form::new(ONE, &[&[GRID, C]]).when(&[channels_first(false)]),
        Form::new(ONE, &[&[C, GRID]]).when(&[channels_first(true)]),
        Form::new(BATCH, &[&[B, GRID, C]]).when(&[channels_first(false)]),
        Form::new(BATCH, &[&[B, C, GRID]]).when(&[channels_first(true)]),
    ],
};
