//! Slices, repeats and axes.

mod computed_axes;
mod constant_of_shape;
mod device_sizes;
mod high_rank;
mod low_rank;
pub mod predicted_length;
mod shape_from_data;
mod slice;
mod tile;

pub use device_sizes::{counted, first_of};
pub use shape_from_data::{FLOAT_INPUT, ON_DEVICE, sizes};

use crate::engine::Rule;

pub static RULES: &[&Rule] = &[
    &computed_axes::RULE,
    &high_rank::RULE,
    &low_rank::RULE,
    &predicted_length::RULE,
    &shape_from_data::RULE,
    &tile::RULE,
    &constant_of_shape::RULE,
    &slice::RULE,
];
