//! The box that each point lies in.

mod fallback;
mod kernel;
mod launch;

use trtmend_sdk::contract::Extent::Fixed;
use trtmend_sdk::contract::{Contract, Element, Form, Input, Output};
use trtmend_sdk::{Operator, attributes};

use crate::common::NAMESPACE;
use crate::common::points::{B, M, N, POINTS, POINTS_SHAPE};
use crate::common::query_chunks::EVERY_PAIR;

attributes! {
    pub struct Settings {
        /// What is added to half of dx and of dy. OpenPCDet's kernel adds 1e-5.
        margin: f32 = 0.0, in 0.0..=f32::MAX;
    }
}

pub static OPERATOR: Operator =
    Operator::new(CONTRACT, fallback::write).plan(launch::PLAN).cost(EVERY_PAIR).known_as(KNOWN_AS);

const KNOWN_AS: &str = "`points_in_boxes_gpu` in OpenPCDet, and `points_in_boxes_part` in mmcv";

const CONTRACT: Contract = Contract {
    namespace: NAMESPACE,
    name: "PointsInBoxes",
    summary: "The first 3-D box that holds each point.",
    definition: "\
A box is its centre's x, y and z, its sides dx, dy and dz, and a heading in radians, which turns the x axis
towards the y axis. A point is inside if `|z| <= dz / 2`, `|x| < dx / 2 + margin` and `|y| < dy / 2 + margin` in
the box's own frame. A point within rounding of a side may fall either way. NaN is inside nothing, and a box
whose heading is beyond 10^4 holds nothing.",
    attributes: Settings::DECLARED,
    conditions: &[],
    inputs: &[POINTS, Input::new("boxes", "M boxes.", Element::FLOATS)],
    outputs: &[Output::new("indices", "Each point's box, or -1.", Element::Int32)],
    forms: &[Form::new(&[POINTS_SHAPE, &[B, M, Fixed(7)]], &[&[B, N]])],
};
