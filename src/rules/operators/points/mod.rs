//! Custom nodes for point clouds.

mod three_interpolate;

use crate::rules::Rule;

pub static RULES: &[&Rule] = &[&three_interpolate::RULE];

/// Nodes that differ from an operator only in their spelling, written as `--map` takes them.
///
/// The libraries export nothing themselves, so these follow the names of their autograd Functions
/// and of those Functions' arguments. A name on which the libraries disagree needs its domain.
pub static SPELLINGS: &[&str] = &[
    "pointnet2::FurthestPointSampling=FurthestPointSample,samples=@npoint",
    "pointnet2_ops::FurthestPointSampling=FurthestPointSample,samples=@npoint,skip_near_origin=true",
    "mmcv::FurthestPointSampling=FurthestPointSample,samples=@num_points",
    "*::FarthestPointSampling=FurthestPointSample,samples=@npoint",
    "pointnet2::BallQuery=BallQuery,samples=@nsample,inputs=1:0",
    "*::ThreeNN=ThreeNN",
    "*::GatherPoints=GroupPoints",
    "*::GatherOperation=GroupPoints",
    "*::GroupPoints=GroupPoints",
    "*::GroupingOperation=GroupPoints",
];
