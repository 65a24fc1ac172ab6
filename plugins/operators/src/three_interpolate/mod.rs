//! PointNet++'s feature propagation.

mod fallback;
pub(crate) mod kernel;
pub(crate) mod launch;

use trtmend_sdk::Operator;
use trtmend_sdk::contract::Extent::Fixed;
use trtmend_sdk::contract::{Contract, Element, Form, Input, Output};

use crate::common::NAMESPACE;
use crate::common::points::{B, C, FEATURES, M, N};

pub static OPERATOR: Operator = Operator::new(CONTRACT, fallback::write)
    .plan(launch::PLAN)
    .spellings(SPELLINGS)
    .known_as(KNOWN_AS);

const KNOWN_AS: &str =
    "`three_interpolate` in pointnet2_ops, OpenPCDet, mmcv and torch-points-kernels";

const SPELLINGS: &[&str] = &[
    "*::ThreeInterpolate|three_interpolate=ThreeInterpolate,channels=first # its features are (B, C, N), as in PyTorch's libraries",
    "*::ThreeInterpolate|three_interpolate=ThreeInterpolate,channels=last # its features are (B, N, C), as in TensorFlow's",
    "pointnet2|pointnet2_ops|mmcv|pcdet::ThreeInterpolate|three_interpolate=ThreeInterpolate",
    "*::ThreeInterpolate|three_interpolate=ThreeInterpolate when made by Conv",
    "*::ThreeInterpolate|three_interpolate=ThreeInterpolate when read by Conv",
];

const CONTRACT: Contract = Contract {
    namespace: NAMESPACE,
    name: "ThreeInterpolate",
    summary: "A weighted sum of three neighbours' features, as in PointNet++.",
    definition: "\
`output[b, c, m]` is the sum over `j` of `weights[b, m, j] * features[b, c, indices[b, m, j]]`.
The weights are used as they are, not normalized. Sums are taken in float32.

An index outside `0 <= index < N`, a negative one included, reads a feature of 0.",
    attributes: &[],
    conditions: &[],
    inputs: &[
        FEATURES,
        Input::new("indices", "Each query's three points.", Element::INDICES),
        Input::new("weights", "The weight of each of those.", Element::FLOATS),
    ],
    outputs: &[Output::like("output", "The features of M queries.", 0)],
    forms: &[Form::new(&[&[B, C, N], &[B, M, Fixed(3)], &[B, M, Fixed(3)]], &[&[B, C, M]])],
};
