//! Operators for voxels and dense grids.

use super::Implementation;

pub static IMPLEMENTATIONS: &[&Implementation] = &[];
