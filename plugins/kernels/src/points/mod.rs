//! Kernels for point clouds.

pub mod ball_query;
pub mod furthest_point_sample;
pub mod group_points;
pub mod nearest;
pub mod search;
pub mod three_interpolate;
pub mod tree;
