//! Operators for voxels and dense grids.

use crate::Operator;

pub static OPERATORS: &[&Operator] = &[];
