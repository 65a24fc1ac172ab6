//! Launch plans for voxels and dense grids.

use super::Plan;

pub static PLANS: &[&Plan] = &[];
