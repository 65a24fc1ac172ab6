//! Launch plans for point clouds.

mod ball_query;
mod furthest_point_sample;
mod group_points;
mod nearest;
mod search;
mod three_interpolate;
mod tree;

use super::Plan;

pub static PLANS: &[&Plan] = &[
    &furthest_point_sample::PLAN,
    &ball_query::PLAN,
    &nearest::KNN_PLAN,
    &nearest::THREE_NN_PLAN,
    &group_points::PLAN,
    &three_interpolate::PLAN,
];
