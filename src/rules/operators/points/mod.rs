//! Custom nodes for point clouds.

mod three_interpolate;

use crate::rules::Rule;

pub static RULES: &[&Rule] = &[&three_interpolate::RULE];

/// Nodes that differ from an operator only in their spelling, written as `--map` takes them.
pub static SPELLINGS: &[&str] = &[];
