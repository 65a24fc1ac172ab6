//! The overlap of each pair of rotated boxes.

mod fallback;
mod kernel;
mod launch;

use trtmend_sdk::contract::Extent::Fixed;
use trtmend_sdk::contract::{Contract, Element, Form, Input, Output};
use trtmend_sdk::{Operator, attributes};

use crate::common::NAMESPACE;
use crate::common::boxes::what_a_box_is;
use crate::common::points::{B, M, N};

attributes! {
    pub struct Settings {
        /// What the overlap is divided by: the union, the first box's area, or nothing.
        mode: Mode { Iou = "iou", Iof = "iof", Area = "area" } = Iou;
    }
}

pub static OPERATOR: Operator =
    Operator::new(CONTRACT, fallback::write).plan(launch::PLAN).known_as(KNOWN_AS);

const KNOWN_AS: &str = "`boxes_iou_bev` in OpenPCDet, and `box_iou_rotated` in mmcv";

const CONTRACT: Contract = Contract {
    namespace: NAMESPACE,
    name: "RotatedIou",
    summary: "The intersection over union of each pair of rotated boxes.",
    definition: concat!(
        what_a_box_is!(),
        " Its result is then 0.

Arithmetic is float32. For boxes of like sizes the IoU is within 1e-5 of the true one, also where edges
nearly coincide. For 3-D boxes, multiply the `area` of their footprints by the overlap of their heights."
    ),
    attributes: Settings::DECLARED,
    conditions: &[],
    inputs: &[
        Input::new("first", "N boxes.", Element::FLOATS),
        Input::new("second", "M boxes.", Element::FLOATS),
    ],
    outputs: &[Output::like("overlaps", "One number for each pair.", 0)],
    forms: &[Form::new(&[&[B, N, Fixed(5)], &[B, M, Fixed(5)]], &[&[B, N, M]])],
};
