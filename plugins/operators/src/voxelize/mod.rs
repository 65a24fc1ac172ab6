//! Hard voxelization. The attributes are named as in mmcv's `Voxelization`.

mod fallback;
mod kernel;
mod launch;

use trtmend_sdk::contract::Extent::{self, AtLeast, Attribute, Cells, Fixed, Named};
use trtmend_sdk::contract::{Condition, Contract, Element, Form, Input, LARGEST_INT, Output};
use trtmend_sdk::{Operator, attributes};

use crate::common::{NAMESPACE, few_enough};

attributes! {
    pub struct Settings {
        /// A voxel's size along x, y and z.
        voxel_size: Vec<f32>, in f32::MIN_POSITIVE..=f32::MAX, count 3..=3;
        /// The least x, y and z of the grid, then the greatest.
        point_cloud_range: Vec<f32>, in f32::MIN..=f32::MAX, count 6..=6;
        /// How many points a voxel holds.
        max_num_points: i64, in 1..=LARGEST_INT;
        /// How many voxels a cloud gives.
        max_voxels: i64, in 1..=LARGEST_INT;
    }
}

/// The number of cells along x, y and z.
pub const GRID: [Extent; 3] = [cells(0), cells(1), cells(2)];

const fn cells(axis: usize) -> Extent {
    Cells { range: Settings::NAMES.point_cloud_range, size: Settings::NAMES.voxel_size, axis }
}

/// Up to 2^23, float32 holds every half, and so rounds a length rightly.
const fn rounds_rightly(cells: Extent) -> Condition {
    Condition::new(cells, &[1..=1 << 23], "the grid must have 1 to 2^23 cells along each axis")
}

const B: Extent = Named("B");
const F: Extent = AtLeast("F", &Fixed(3));
const N: Extent = Named("N");
const P: Extent = Attribute(Settings::NAMES.max_num_points);
const V: Extent = Attribute(Settings::NAMES.max_voxels);

pub static OPERATOR: Operator =
    Operator::new(CONTRACT, fallback::write).plan(launch::PLAN).known_as(KNOWN_AS);

const KNOWN_AS: &str = "`Voxelization` and `hard_voxelize` in mmcv";

const CONTRACT: Contract = Contract {
    namespace: NAMESPACE,
    name: "Voxelize",
    summary: "Groups points by voxel, as mmcv's deterministic hard voxelization does, with fixed shapes.",
    definition: "\
Along each axis the grid has `round((greatest - least) / size)` cells, and a point lies in cell
`floor((coordinate - least) / size)`, all in float32. A point outside the grid is dropped, as is one
with a coordinate that is NaN or infinite.

Voxels are numbered in the order in which their first points appear, and each holds its first
`max_num_points` points in order. Once there are `max_voxels` voxels no more are opened, but those
go on filling. Everything unused is 0. Each cloud of a batch is taken on its own.",
    attributes: Settings::DECLARED,
    conditions: &[
        rounds_rightly(GRID[0]),
        rounds_rightly(GRID[1]),
        rounds_rightly(GRID[2]),
        few_enough(GRID[0].times(&GRID[1]).times(&GRID[2])),
    ],
    inputs: &[
        Input::new("points", "x, y, z and any other features.", Element::FLOATS),
        Input::mask("mask", "Optional. Not 0 for the points to keep.", 0),
    ],
    outputs: &[
        Output::like("voxels", "The points of each voxel.", 0),
        Output::new("coords", "Each voxel's cell, as z, y, x.", Element::Int32),
        Output::new("num_points", "How many points each voxel holds.", Element::Int32),
        Output::new("num_voxels", "How many voxels are in use.", Element::Int32),
    ],
    forms: &[
        Form::new(&[&[N, F], &[N]], &[&[V, P, F], &[V, Fixed(3)], &[V], &[Fixed(1)]]),
        Form::new(&[&[B, N, F], &[B, N]], &[&[B, V, P, F], &[B, V, Fixed(3)], &[B, V], &[B]]),
    ],
};
