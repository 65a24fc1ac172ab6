//! The sampling half of a deformable convolution. TensorRT's own Conv does the other.

mod fallback;
mod kernel;
mod launch;

use trtmend_sdk::contract::Extent::{self, Fixed, Named, Product};
use trtmend_sdk::contract::{Contract, Element, Form, Input, Output};
use trtmend_sdk::{Operator, attributes};

use crate::common::NAMESPACE;
use crate::common::points::B;

const LARGEST: i64 = 4096;

attributes! {
    pub struct Settings {
        /// The taps along the height and the width.
        kernel: Vec<i64>, in 1..=LARGEST, count 2..=2;
        /// Pixels from one window to the next.
        stride: Vec<i64> = [1, 1], in 1..=LARGEST, count 2..=2;
        /// Pixels above and to the left of the image.
        padding: Vec<i64> = [0, 0], in 0..=LARGEST, count 2..=2;
        /// Pixels from one tap to the next.
        dilation: Vec<i64> = [1, 1], in 1..=LARGEST, count 2..=2;
    }
}

const C: Extent = Named("C");
const K: Extent = Product(Settings::NAMES.kernel);
const OUT_H: Extent = Named("oH");
const OUT_W: Extent = Named("oW");

pub static OPERATOR: Operator =
    Operator::new(CONTRACT, fallback::write).plan(launch::PLAN).known_as(KNOWN_AS);

const KNOWN_AS: &str =
    "the first half of `deform_conv2d` in torchvision and mmcv, and of `DeformConv` in ONNX";

const CONTRACT: Contract = Contract {
    namespace: NAMESPACE,
    name: "DeformableTaps",
    summary: "The samples that a deformable convolution multiplies with its weights.",
    definition: "\
Tap `(i, j)` has the number `t = i * kernel[1] + j`. For the output pixel `(y, x)`, it samples the input at the row
`y * stride[0] - padding[0] + i * dilation[0] + offset[t, 0, y, x]`, and at the column that follows likewise from
`offset[t, 1, y, x]`. The sample is bilinear, and is multiplied by `mask[t, y, x]`. A pixel outside the input adds
nothing, so an offset that is NaN gives 0. Arithmetic is float32.

A 1x1 convolution of the result's `C * K` channels completes the layer. For several groups of offsets, make each
group an item of the batch.",
    attributes: Settings::DECLARED,
    conditions: &[],
    inputs: &[
        Input::new("input", "The images.", Element::FLOATS).narrowable(),
        Input::new("offset", "How far each tap is moved down and to the right, in pixels.", Element::FLOATS),
        Input::new("mask", "The factor of each tap.", Element::FLOATS).narrowable(),
    ],
    outputs: &[Output::like("output", "A sample for each channel, tap and output pixel.", 0)],
    forms: &[Form::new(
        &[&[B, C, Named("H"), Named("W")], &[B, K, Fixed(2), OUT_H, OUT_W], &[B, K, OUT_H, OUT_W]],
        &[&[B, C, K, OUT_H, OUT_W]],
    )],
};
