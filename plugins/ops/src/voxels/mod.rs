//! Operators for voxels and dense grids.

pub mod create_voxel_grid;
pub mod fixed_shape_unique;
pub mod scatter_reduce;
pub mod voxelize;

use crate::Operator;

pub static OPERATORS: &[&Operator] = &[
    &create_voxel_grid::OPERATOR,
    &fixed_shape_unique::OPERATOR,
    &voxelize::OPERATOR,
    &scatter_reduce::OPERATOR,
];

/// Whether a grid of these lengths has more cells than an `i32` counts.
fn has_too_many_cells(lengths: &[i64]) -> bool {
    lengths.iter().fold(1, |cells: i64, &length| cells.saturating_mul(length)) > i32::MAX.into()
}

const TOO_MANY_CELLS: &str = "the grid has more than 2^31 - 1 cells";
