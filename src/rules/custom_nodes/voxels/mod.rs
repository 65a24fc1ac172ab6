//! Custom nodes for voxels and dense grids.

mod pillar_scatter;
mod voxelization;

use crate::engine::Rule;

pub static RULES: &[&Rule] = &[&pillar_scatter::RULE, &voxelization::RULE];
