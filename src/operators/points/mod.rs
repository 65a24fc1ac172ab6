//! Operators for point clouds.

pub mod ball_query;
mod cloud;
pub mod furthest_point_sample;
pub mod group_points;
pub mod nearest;
pub mod three_interpolate;

use super::Implementation;

pub static IMPLEMENTATIONS: &[&Implementation] = &[
    &furthest_point_sample::IMPLEMENTATION,
    &ball_query::IMPLEMENTATION,
    &nearest::KNN,
    &nearest::THREE_NN,
    &group_points::IMPLEMENTATION,
    &three_interpolate::IMPLEMENTATION,
];
