//! Hard voxelization. The attributes are named as in mmcv's `Voxelization`.

use std::array;

use super::{TOO_MANY_CELLS, has_too_many_cells};
use crate::Extent::{self, AtLeast, Derived, Fixed, Named};
use crate::{
    Attribute, Attributes, Element, Form, Input, Kind, LARGEST_INT, Operator, Output, OutputElement,
};

pub static VOXEL_SIZE: Attribute = Attribute {
    name: "voxel_size",
    doc: "A voxel's size along x, y and z.",
    kind: Kind::Floats { count: 3..=3, each: f32::MIN_POSITIVE..=f32::MAX },
    default: None,
};

pub static POINT_CLOUD_RANGE: Attribute = Attribute {
    name: "point_cloud_range",
    doc: "The least x, y and z of the grid, then the greatest.",
    kind: Kind::Floats { count: 6..=6, each: f32::MIN..=f32::MAX },
    default: None,
};

pub static MAX_NUM_POINTS: Attribute = Attribute {
    name: "max_num_points",
    doc: "How many points a voxel holds.",
    kind: Kind::Int(1..=LARGEST_INT),
    default: None,
};

pub static MAX_VOXELS: Attribute = Attribute {
    name: "max_voxels",
    doc: "How many voxels a cloud gives.",
    kind: Kind::Int(1..=LARGEST_INT),
    default: None,
};

/// Up to here, float32 holds every half, and so rounds a length rightly.
const MOST_CELLS_ALONG_AN_AXIS: i64 = 1 << 23;

/// The number of cells along x, y and z.
pub fn grid_lengths(attributes: &Attributes) -> [i64; 3] {
    let (size, range) = (attributes.floats(&VOXEL_SIZE), attributes.floats(&POINT_CLOUD_RANGE));
    array::from_fn(|axis| ((range[axis + 3] - range[axis]) / size[axis] + 0.5).floor() as i64)
}

const B: Extent = Named("B");
const F: Extent = AtLeast("F", |_| 3);
const N: Extent = Named("N");
const P: Extent = Derived("max_num_points", |attributes| attributes.int(&MAX_NUM_POINTS));
const V: Extent = Derived("max_voxels", |attributes| attributes.int(&MAX_VOXELS));

const INT32: OutputElement = OutputElement::Always(Element::Int32);

pub static OPERATOR: Operator = Operator {
    name: "Voxelize",
    summary: "Groups points by voxel, as mmcv's deterministic hard voxelization does, with fixed shapes.",
    definition: "\
Along each axis the grid has `round((greatest - least) / size)` cells, and a point lies in cell
`floor((coordinate - least) / size)`, all in float32. A point outside the grid is dropped, as is one
with a coordinate that is NaN or infinite.

Voxels are numbered in the order in which their first points appear, and each holds its first
`max_num_points` points in order. Once there are `max_voxels` voxels no more are opened, but those
go on filling. Everything unused is 0. Each cloud of a batch is taken on its own.",
    attributes: &[&VOXEL_SIZE, &POINT_CLOUD_RANGE, &MAX_NUM_POINTS, &MAX_VOXELS],
    inputs: &[
        Input { name: "points", doc: "x, y, z and any other features.", elements: Element::FLOATS },
        Input {
            name: "mask",
            doc: "Optional. Not 0 for the points to keep.",
            elements: Element::MASKS,
        },
    ],
    outputs: &[
        Output {
            name: "voxels",
            doc: "The points of each voxel.",
            element: OutputElement::LikeInput(0),
        },
        Output { name: "coords", doc: "Each voxel's cell, as z, y, x.", element: INT32 },
        Output { name: "num_points", doc: "How many points each voxel holds.", element: INT32 },
        Output { name: "num_voxels", doc: "How many voxels are in use.", element: INT32 },
    ],
    forms: &[
        Form {
            inputs: &[&[N, F], &[N]],
            outputs: &[&[V, P, F], &[V, Fixed(3)], &[V], &[Fixed(1)]],
        },
        Form {
            inputs: &[&[B, N, F], &[B, N]],
            outputs: &[&[B, V, P, F], &[B, V, Fixed(3)], &[B, V], &[B]],
        },
    ],
    conflict: |attributes, _| {
        let lengths = grid_lengths(attributes);
        if !lengths.iter().all(|length| (1..=MOST_CELLS_ALONG_AN_AXIS).contains(length)) {
            return Some("the grid must have 1 to 2^23 cells along each axis");
        }
        has_too_many_cells(&lengths).then_some(TOO_MANY_CELLS)
    },
};
