//! Non-maximum suppression of rotated boxes, with outputs of a fixed size.

mod fallback;
mod kernel;
mod launch;

use trtmend_sdk::contract::Extent::{Attribute, Fixed};
use trtmend_sdk::contract::{Contract, Element, Form, Input, Output};
use trtmend_sdk::{Operator, attributes};

use crate::common::NAMESPACE;
use crate::common::boxes::what_a_box_is;
use crate::common::points::{B, N};

pub use kernel::MOST_BOXES;

attributes! {
    pub struct Settings {
        /// A box is dropped if its IoU with a kept one is greater than this.
        threshold: f32, in 0.0..=f32::MAX;
        /// How many boxes are kept at most.
        max_boxes: i64, in 1..=MOST_BOXES as i64;
        /// Whether it is dropped instead if the squared distance of the two centres is no greater
        /// than `threshold`, as in CenterPoint's circle NMS.
        circle: bool = false;
    }
}

pub static OPERATOR: Operator = Operator::new(CONTRACT, fallback::write)
    .plan(launch::PLAN)
    .cost("the standard operators pass over N boxes once for each that may be kept")
    .known_as(KNOWN_AS);

const KNOWN_AS: &str =
    "`nms_gpu` in OpenPCDet, `nms_rotated` and `nms3d` in mmcv, and `circle_nms` in mmdetection3d";

const CONTRACT: Contract = Contract {
    namespace: NAMESPACE,
    name: "RotatedNms",
    summary: "Keeps the best rotated boxes, and drops those that overlap a better one.",
    definition: concat!(
        what_a_box_is!(),
        " It is then kept, and drops no other. With `circle`, only x and y count.

Boxes are taken by descending score, and of equal scores the first comes first. One whose score is NaN or
minus infinity is no candidate, which is how to leave boxes out. An IoU within 1e-5 of the threshold may
fall either way. The kernel takes at most 65,536 boxes for each item, and a workspace of N² / 8 bytes."
    ),
    attributes: Settings::DECLARED,
    conditions: &[],
    inputs: &[
        Input::new("boxes", "N boxes.", Element::FLOATS),
        Input::new("scores", "The score of each.", Element::FLOATS),
    ],
    outputs: &[
        Output::new("indices", "The kept boxes, the best first, and then -1.", Element::Int32),
        Output::new("count", "How many are kept.", Element::Int32),
    ],
    forms: &[Form::new(
        &[&[B, N, Fixed(5)], &[B, N]],
        &[&[B, Attribute(Settings::NAMES.max_boxes)], &[B]],
    )],
};
