//! Operators for voxels and dense grids.

pub mod create_voxel_grid;
pub mod fixed_shape_unique;
pub mod formula;
pub mod scatter_reduce;
pub mod sort;
pub mod voxelize;

use super::Implementation;

pub static IMPLEMENTATIONS: &[&Implementation] = &[
    &create_voxel_grid::IMPLEMENTATION,
    &fixed_shape_unique::IMPLEMENTATION,
    &voxelize::IMPLEMENTATION,
    &scatter_reduce::IMPLEMENTATION,
];
