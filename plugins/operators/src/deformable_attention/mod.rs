//! The sampling core of Deformable DETR, BEVFormer, DCNv3 and Sparse4D.

mod fallback;
mod kernel;
mod launch;

use trtmend_sdk::Operator;
use trtmend_sdk::contract::Extent::{self, Fixed, Named};
use trtmend_sdk::contract::{Contract, Element, Form, Input, Output};

use crate::common::NAMESPACE;
use crate::common::points::B;

const Q: Extent = Named("Q");
const H: Extent = Named("H");
const L: Extent = Named("L");
const P: Extent = Named("P");
const D: Extent = Named("D");

pub static OPERATOR: Operator =
    Operator::new(CONTRACT, fallback::write).plan(launch::PLAN).known_as(KNOWN_AS);

const KNOWN_AS: &str = "`MSDeformAttnFunction` in Deformable DETR, `MultiScaleDeformableAttnFunction` in mmcv, and NVIDIA's `MultiscaleDeformableAttnPlugin_TRT`";

const CONTRACT: Contract = Contract {
    namespace: NAMESPACE,
    name: "DeformableAttention",
    summary: "Sums weighted bilinear samples of several feature maps, as multi-scale deformable attention does.",
    definition: "\
`output[b, q, h]` is the sum over the levels `l` and the points `p` of `weights[b, q, h, l, p]` times a sample of
level `l` of `value[b, :, h]`. A level of height `h` and width `w` has the `h * w` rows from `starts[l]` on. The
location `(x, y)` is the position `(x * w - 0.5, y * h - 0.5)`, where pixel centres lie at whole numbers.

A pixel outside its level or outside `value` adds nothing, so neither does a location that is NaN. Nor does a
level with a negative start, or with more pixels than `value` has rows. The weights are used as they are
given. Positions and sums are float32, and the sum is rounded once.",
    attributes: &[],
    conditions: &[],
    inputs: &[
        Input::new("value", "The S pixels of all levels, with D channels for each of H heads.", Element::FLOATS).narrowable(),
        Input::new("shapes", "The height and the width of each level.", Element::INDICES),
        Input::new("starts", "The first row of each level.", Element::INDICES),
        Input::new("locations", "The x and y of each sample, from 0 to 1 inside.", Element::FLOATS),
        Input::new("weights", "The weight of each sample.", Element::FLOATS).narrowable(),
    ],
    outputs: &[Output::like("output", "D channels for each query and head.", 0)],
    forms: &[Form::new(
        &[&[B, Named("S"), H, D], &[L, Fixed(2)], &[L], &[B, Q, H, L, P, Fixed(2)], &[B, Q, H, L, P]],
        &[&[B, Q, H, D]],
    )],
};
