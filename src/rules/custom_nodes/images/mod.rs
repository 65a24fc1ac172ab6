//! Custom nodes for images and optical flow.

pub mod arguments;
mod correlation;
mod deformable_convolution;
pub mod grid_sampler;

use crate::engine::Rule;

pub static RULES: &[&Rule] =
    &[&grid_sampler::RULE, &correlation::RULE, &deformable_convolution::RULE];

pub static BY_NAME: &[(&Rule, &[&str])] = &[
    (&grid_sampler::RULE, grid_sampler::NAMES),
    (&correlation::RULE, correlation::NAMES),
    (&deformable_convolution::RULE, deformable_convolution::NAMES),
];
