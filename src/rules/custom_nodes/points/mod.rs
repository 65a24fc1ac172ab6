//! Custom nodes for point clouds.

mod ball_query;
mod three_interpolate;

use crate::engine::Rule;

pub static RULES: &[&Rule] = &[&ball_query::RULE, &three_interpolate::RULE];
