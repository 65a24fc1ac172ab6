//! PointNet++'s choice of centres.

pub(crate) mod fallback;
mod kernel;
pub(crate) mod launch;

pub use launch::builds_a_tree;
use trtmend_sdk::contract::Extent::Attribute;
use trtmend_sdk::contract::{Contract, Element, Form, LARGEST_INT, Output};
use trtmend_sdk::{Operator, attributes};

use crate::common::NAMESPACE;
use crate::common::points::{B, POINTS, POINTS_SHAPE};

/// The gap that every point starts with.
pub const FIRST_GAP: f32 = 1e10;

/// A point is near the origin if its squared length is below this. The float32 is just above 0.001.
pub const NEAR_ORIGIN: f32 = 1e-3;

attributes! {
    pub struct Settings {
        /// How many points to pick.
        samples: i64, in 1..=LARGEST_INT;
        /// Whether points with `x*x + y*y + z*z <= 0.001` are passed over, as in pointnet2_ops and
        /// torch-points-kernels. mmcv, OpenPCDet and PyTorch3D skip none.
        skip_near_origin: bool = false;
    }
}

pub(crate) const COST: &str = "a Loop that passes over all points for each sample";

pub static OPERATOR: Operator = Operator::new(CONTRACT, fallback::write)
    .plan(launch::PLAN)
    .cost(COST)
    .spellings(SPELLINGS)
    .known_as(KNOWN_AS);

const KNOWN_AS: &str = "`furthest_point_sample` in pointnet2_ops, OpenPCDet and mmcv, `fps` in torch_cluster, and `sample_farthest_points` in PyTorch3D";

pub(crate) const CONTRACT: Contract = Contract {
    namespace: NAMESPACE,
    name: "FurthestPointSample",
    summary: "Picks points one by one, each the furthest from those before it.",
    definition: "\
The first pick is point 0, skipped or not. Each point has a gap, which starts at 1e10 as in the CUDA
extensions, and becomes its squared distance to a pick whenever that is less. The next pick is the
point with the widest gap. A squared distance is `(dx*dx + dy*dy) + dz*dz`, each step rounded to
float32.

Ties go to the lowest index. The CUDA extensions break them by their reduction tree, so they may
pick another of several equally far points, and differ from there on.

Once every distinct point is picked, the first that is not skipped repeats. With no points, or only
skipped ones, every index is 0. A point with a NaN or infinite coordinate keeps its first gap, so it
is picked again and again.",
    attributes: Settings::DECLARED,
    conditions: &[],
    inputs: &[POINTS],
    outputs: &[Output::new("indices", "The picks, in order.", Element::Int32)],
    forms: &[Form::new(&[POINTS_SHAPE], &[&[B, Attribute(Settings::NAMES.samples)]])],
};

/// The libraries export nothing themselves, so these follow the names of their autograd Functions
/// and of those Functions' arguments.
const SPELLINGS: &[&str] = &[
    "*::FurthestPointSampling|furthest_point_sampling|furthest_point_sample=FurthestPointSample,samples=@npoint,skip_near_origin=true # it passes over points at the origin, as pointnet2_ops does",
    "*::FurthestPointSampling|furthest_point_sampling|furthest_point_sample=FurthestPointSample,samples=@npoint,skip_near_origin=false # it passes over no point, as in mmcv and OpenPCDet",
    "pointnet2_ops|torch_points_kernels::FurthestPointSampling|furthest_point_sampling|furthest_point_sample=FurthestPointSample,samples=@npoint,skip_near_origin=true",
    "mmcv|pcdet::FurthestPointSampling|furthest_point_sampling|furthest_point_sample=FurthestPointSample,samples=@npoint,skip_near_origin=false",
    "pointnet2::FurthestPointSampling=FurthestPointSample,samples=@npoint,skip_near_origin=false",
    "*::FurthestPointSampling|furthest_point_sampling|furthest_point_sample=FurthestPointSample,samples=@num_points,skip_near_origin=false",
    "*::FarthestPointSampling=FurthestPointSample,samples=@npoint,skip_near_origin=false",
];
