//! GPU code for point clouds.

pub mod three_interpolate;
