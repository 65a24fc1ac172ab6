//! PointNet++'s gathering and grouping.

mod fallback;
mod kernel;
mod launch;

use trtmend_sdk::Operator;
use trtmend_sdk::contract::Extent::{self, Named};
use trtmend_sdk::contract::{Contract, Element, Form, Input, Output};

use crate::common::NAMESPACE;
use crate::common::points::{B, C, FEATURES, M, N};

const K: Extent = Named("K");

pub static OPERATOR: Operator = Operator::new(CONTRACT, fallback::write)
    .plan(launch::PLAN)
    .spellings(SPELLINGS)
    .known_as(KNOWN_AS);

const KNOWN_AS: &str = "`grouping_operation` and `gather_operation` in pointnet2_ops and OpenPCDet, `gather_points` in mmcv, and `knn_gather` in PyTorch3D";

/// Only PyTorch's libraries have the last two names.
const SPELLINGS: &[&str] = &[
    "*::GatherPoints|gather_points|GroupPoints|group_points=GroupPoints,channels=first # its features are (B, C, N), as in PyTorch's libraries",
    "*::GatherPoints|gather_points|GroupPoints|group_points=GroupPoints,channels=last # its features are (B, N, C), as in TensorFlow's",
    "pointnet2|pointnet2_ops|mmcv|pcdet::GatherPoints|gather_points|GroupPoints|group_points=GroupPoints",
    "*::GatherPoints|gather_points|GroupPoints|group_points=GroupPoints when made by Conv",
    "*::GatherPoints|gather_points|GroupPoints|group_points=GroupPoints when read by Conv",
    "*::GatherOperation|GroupingOperation=GroupPoints",
];

const CONTRACT: Contract = Contract {
    namespace: NAMESPACE,
    name: "GroupPoints",
    summary: "The features of chosen points: PointNet++'s `gather_points` and `group_points`.",
    definition: "\
`output[b, c, m]` is `features[b, c, indices[b, m]]`, and `output[b, c, m, k]` is
`features[b, c, indices[b, m, k]]`.

An index outside `0 <= index < N`, such as the -1 that pads a `BallQuery`, reads a feature of 0.",
    attributes: &[],
    conditions: &[],
    inputs: &[FEATURES, Input::new("indices", "The points to take.", Element::INDICES)],
    outputs: &[Output::like("output", "The features of those points.", 0)],
    forms: &[
        Form::new(&[&[B, C, N], &[B, M]], &[&[B, C, M]]),
        Form::new(&[&[B, C, N], &[B, M, K]], &[&[B, C, M, K]]),
    ],
};
