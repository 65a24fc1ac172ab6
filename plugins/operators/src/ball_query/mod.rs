//! PointNet++'s neighbourhoods.

pub(crate) mod fallback;
pub(crate) mod kernel;
pub(crate) mod launch;

use trtmend_sdk::contract::Extent::{self, Attribute};
use trtmend_sdk::contract::{Contract, Element, Form, Output};
use trtmend_sdk::{Operator, attributes};

use crate::common::NAMESPACE;
use crate::common::points::{B, M, POINTS, POINTS_SHAPE, QUERIES, QUERIES_SHAPE};
use crate::common::query_chunks::EVERY_PAIR;

attributes! {
    pub struct Settings {
        /// How many hits to keep for each query. The limit is that of TensorRT's TopK.
        samples: i64, in 1..=3840;
        /// The ball's radius.
        radius: f32, in 0.0..=f32::MAX;
        /// Nearer points are no hits, except those at the query itself, as in mmcv.
        min_radius: f32 = 0.0, in 0.0..=f32::MAX;
        /// What follows the last hit: the first one, or 0 if there is none, as in pointnet2_ops,
        /// OpenPCDet and mmcv; or -1, as in PyTorch3D.
        padding: Padding { FirstHit = "first_hit", MinusOne = "minus_one" } = FirstHit;
        /// Whether a point at exactly `radius` is a hit.
        inclusive: bool = false;
        /// Whether `radius` and `min_radius` are given already squared.
        squared: bool = false;
    }
}

pub static OPERATOR: Operator = Operator::new(CONTRACT, fallback::write)
    .plan(launch::PLAN)
    .cost(EVERY_PAIR)
    .spellings(SPELLINGS)
    .known_as(KNOWN_AS);

const KNOWN_AS: &str =
    "`ball_query` in pointnet2_ops, OpenPCDet, mmcv and PyTorch3D, and `radius` in torch_cluster";

/// Each library takes the points first in Python and the queries first in C++, so no domain tells.
const SPELLINGS: &[&str] = &[
    "*::BallQuery|ball_query=BallQuery,samples=@nsample # its second input holds the queries",
    "*::BallQuery|ball_query=BallQuery,samples=@nsample,inputs=1:0 # its first input holds the queries",
    "*::BallQuery|ball_query=BallQuery,samples=@sample_num,radius=@max_radius # its second input holds the queries",
    "*::BallQuery|ball_query=BallQuery,samples=@sample_num,radius=@max_radius,inputs=1:0 # its first input holds the queries",
];

pub(crate) const INDICES: Output =
    Output::new("indices", "Each query's hits, then padding.", Element::Int32);
pub(crate) const S: Extent = Attribute(Settings::NAMES.samples);

const CONTRACT: Contract = Contract {
    namespace: NAMESPACE,
    name: "BallQuery",
    summary: "The first points, by index, that lie within a radius of each query.",
    definition: "\
A point's squared distance `d2` to a query is `(dx*dx + dy*dy) + dz*dz`. Each step, and the squares
of the radii, are rounded to float32. The point is a hit if `d2 < radius^2`, or `d2 <= radius^2` with
`inclusive`, and also `d2 >= min_radius^2` or `d2 == 0`. A distance that is NaN is no hit.

The result is the first `samples` hits in the order of their indices, not the nearest ones.",
    attributes: Settings::DECLARED,
    conditions: &[],
    inputs: &[POINTS, QUERIES],
    outputs: &[INDICES],
    forms: &[Form::new(&[POINTS_SHAPE, QUERIES_SHAPE], &[&[B, M, S]])],
};
