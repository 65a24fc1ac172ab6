//! Kernels for point clouds.

pub mod three_interpolate;
