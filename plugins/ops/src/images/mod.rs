//! Operators for images and optical flow.

pub mod correlation;
pub mod grid_sampler;

use crate::Operator;

pub static OPERATORS: &[&Operator] = &[&grid_sampler::OPERATOR, &correlation::OPERATOR];
