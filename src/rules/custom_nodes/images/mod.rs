//! Custom nodes for images and optical flow.

mod arguments;
mod correlation;
mod deformable_convolution;
mod grid_sampler;

use crate::checks::Fault;
use crate::rules::Rule;

pub static RULES: &[&Rule] =
    &[&grid_sampler::RULE, &correlation::RULE, &deformable_convolution::RULE];

/// The faults of the standard nodes among those that these rules take.
pub static FAULTS: &[Fault] = &[
    grid_sampler::RENAMED_MODE,
    grid_sampler::OTHER_RANK,
    deformable_convolution::ONE_AXIS,
    deformable_convolution::UNUSUAL,
];
