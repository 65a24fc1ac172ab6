//! Custom nodes for voxels and dense grids.

use crate::rules::Rule;

pub static RULES: &[&Rule] = &[];

/// Nodes that differ from an operator only in their spelling, written as `--map` takes them.
pub static SPELLINGS: &[&str] = &[];
