//! Custom nodes for voxels and dense grids.

mod pillar_scatter;
mod voxelization;

use crate::engine::Rule;

pub static RULES: &[&Rule] = &[&pillar_scatter::RULE, &voxelization::RULE];

/// Nodes that differ from an operator only in their spelling, written as `--map` takes them.
pub static SPELLINGS: &[&str] =
    &["*::CreateVoxelGrid=CreateVoxelGrid", "*::FixedShapeUnique=FixedShapeUnique"];
