//! Custom nodes for images and optical flow.

mod arguments;
mod correlation;
mod deformable_convolution;
pub mod grid_sampler;

use crate::engine::Rule;

pub static RULES: &[&Rule] =
    &[&grid_sampler::RULE, &correlation::RULE, &deformable_convolution::RULE];
