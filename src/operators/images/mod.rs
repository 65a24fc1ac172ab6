//! Operators for images and optical flow.

pub mod correlation;
pub mod grid_sampler;

use super::Implementation;

pub static IMPLEMENTATIONS: &[&Implementation] =
    &[&grid_sampler::IMPLEMENTATION, &correlation::IMPLEMENTATION];
