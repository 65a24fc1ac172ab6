//! Custom nodes for images and optical flow.

mod arguments;
mod correlation;
mod deformable_convolution;
mod grid_sampler;

use crate::rules::Rule;

pub static RULES: &[&Rule] =
    &[&grid_sampler::RULE, &correlation::RULE, &deformable_convolution::RULE];

/// Nodes that differ from an operator only in their spelling, written as `--map` takes them.
pub static SPELLINGS: &[&str] = &[];
