//! Launch plans for voxels and dense grids.

mod create_voxel_grid;
mod fixed_shape_unique;
mod scatter_reduce;
mod voxelize;

use super::Plan;

pub static PLANS: &[&Plan] =
    &[&create_voxel_grid::PLAN, &fixed_shape_unique::PLAN, &voxelize::PLAN, &scatter_reduce::PLAN];
