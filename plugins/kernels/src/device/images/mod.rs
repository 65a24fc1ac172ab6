//! GPU code for images and optical flow.

pub mod correlation;
pub mod grid_sampler;
