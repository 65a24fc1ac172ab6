//! The three neighbours that PointNet++ interpolates between.

mod fallback;
mod launch;

use trtmend_sdk::contract::Extent::{self, Fixed};
use trtmend_sdk::contract::{Contract, Form};
use trtmend_sdk::{Operator, attributes};

use crate::common::NAMESPACE;
use crate::common::points::{B, M, POINTS, POINTS_SHAPE, QUERIES, QUERIES_SHAPE};
use crate::common::query_chunks::EVERY_PAIR;
use crate::knn::outputs;

attributes! {
    pub struct Settings {
        /// Whether the distances are left squared.
        squared: bool = false;
    }
}

const THREE_EACH: &[Extent] = &[B, M, Fixed(3)];

pub static OPERATOR: Operator = Operator::new(CONTRACT, fallback::write)
    .plan(launch::PLAN)
    .cost(EVERY_PAIR)
    .spellings(SPELLINGS)
    .known_as(KNOWN_AS);

const KNOWN_AS: &str = "`three_nn` in pointnet2_ops, OpenPCDet, mmcv and torch-points-kernels";

/// A library's `ThreeNN` is its autograd Function, but its `three_nn` may be that or the kernel.
const SPELLINGS: &[&str] = &[
    "*::ThreeNN|three_nn=ThreeNN,squared=false # its distances are plain, as PyTorch's wrappers give them",
    "*::ThreeNN|three_nn=ThreeNN,squared=true # its distances are squared, as the kernels and TensorFlow's operator give them",
    "pointnet2|pointnet2_ops|mmcv|pcdet::ThreeNN=ThreeNN,squared=false",
    "*::ThreeNN|three_nn=ThreeNN,squared=true when read by Sqrt",
    "*::ThreeNN|three_nn=ThreeNN,squared=false when unread",
];

const CONTRACT: Contract = Contract {
    namespace: NAMESPACE,
    name: "ThreeNN",
    summary: "The three points nearest to each query, as in PointNet++.",
    definition: "\
`Knn` with `k` = 3, except that the queries come first, as in every library's `three_nn`. Their
Python functions give plain distances, and their kernels squared ones.",
    attributes: Settings::DECLARED,
    conditions: &[],
    inputs: &[QUERIES, POINTS],
    outputs: &outputs(0),
    forms: &[Form::new(&[QUERIES_SHAPE, POINTS_SHAPE], &[THREE_EACH, THREE_EACH])],
};
