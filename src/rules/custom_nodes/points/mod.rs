//! Custom nodes for point clouds.

mod ball_query;
mod three_interpolate;

use crate::engine::Rule;

pub static RULES: &[&Rule] = &[&ball_query::RULE, &three_interpolate::RULE];

/// Nodes that differ from an operator only in their spelling, written as `--map` takes them.
///
/// The libraries export nothing themselves, so these follow the names of their autograd Functions
/// and of those Functions' arguments. Where the libraries disagree, the choice is written out even
/// if it is the default, since the report quotes the spelling as its assumption.
pub static SPELLINGS: &[&str] = &[
    "pointnet2_ops::FurthestPointSampling=FurthestPointSample,samples=@npoint,skip_near_origin=true",
    "*::FurthestPointSampling=FurthestPointSample,samples=@npoint,skip_near_origin=false",
    "*::FurthestPointSampling=FurthestPointSample,samples=@num_points,skip_near_origin=false",
    "*::FarthestPointSampling=FurthestPointSample,samples=@npoint,skip_near_origin=false",
    "*::furthest_point_sample=FurthestPointSample,samples=@npoint,skip_near_origin=false",
    "pointnet2::BallQuery=BallQuery,samples=@nsample,inputs=1:0",
    "*::ThreeNN=ThreeNN",
    "*::three_nn=ThreeNN",
    "*::GatherPoints=GroupPoints",
    "*::GatherOperation=GroupPoints",
    "*::gather_points=GroupPoints",
    "*::GroupPoints=GroupPoints",
    "*::GroupingOperation=GroupPoints",
    "*::group_points=GroupPoints",
];
