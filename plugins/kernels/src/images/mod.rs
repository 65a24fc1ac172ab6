//! Kernels for images and optical flow.

pub mod grid_sampler;
