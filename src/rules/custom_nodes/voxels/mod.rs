//! Custom nodes for voxels and dense grids.

mod pillar_scatter;
mod voxelization;

use crate::engine::Rule;

pub static RULES: &[&Rule] = &[&pillar_scatter::RULE, &voxelization::RULE];

pub static BY_NAME: &[(&Rule, &[&str])] =
    &[(&pillar_scatter::RULE, pillar_scatter::NAMES), (&voxelization::RULE, voxelization::NAMES)];
