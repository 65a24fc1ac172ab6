//! The nodes of lidar detectors.

mod autoware;
mod layer;
pub mod scn;
mod suppression;

use crate::engine::Rule;

pub static RULES: &[&Rule] = &[&autoware::RULE, &suppression::RULE];
