//! The cost volume of optical flow. Attribute names and defaults are spatial-correlation-sampler's.

use std::borrow::Cow;

use crate::Arithmetic::{Add, FloorDivide, Multiply};
use crate::Extent::{self, Computed, Derived, Named};
use crate::{
    Attribute, Attributes, Element, Form, Input, Kind, Operator, Output, OutputElement, Value,
};

/// Keeps every distance that follows from the attributes far below 2^31.
const LARGEST: i64 = 4096;

const fn per_axis(name: &'static str, doc: &'static str) -> Attribute {
    let kind = Kind::Ints { count: 1..=2, each: 1..=LARGEST };
    Attribute { name, doc, kind, default: Some(Value::Ints(Cow::Borrowed(&[1]))) }
}

pub static KERNEL_SIZE: Attribute = per_axis("kernel_size", "The taps of the compared windows.");
pub static PATCH_SIZE: Attribute =
    per_axis("patch_size", "The number of displacements, PH and PW.");
pub static STRIDE: Attribute = per_axis("stride", "Pixels from one window to the next.");
pub static DILATION: Attribute = per_axis("dilation", "Pixels from one tap to the next.");
pub static DILATION_PATCH: Attribute =
    per_axis("dilation_patch", "Pixels from one displacement to the next.");

pub static PADDING: Attribute = Attribute {
    name: "padding",
    doc: "Top, left, bottom and right. One or two numbers are repeated, and a negative one crops.",
    kind: Kind::Ints { count: 1..=4, each: -LARGEST..=LARGEST },
    default: Some(Value::Ints(Cow::Borrowed(&[0]))),
};

pub static NORMALIZE: Attribute = Attribute {
    name: "normalize",
    doc: "Whether a sum is divided by its number of terms, channels times taps, as in FlowNet2.",
    kind: Kind::FLAG,
    default: Some(Value::Int(0)),
};

pub static FLATTEN_PATCH: Attribute = Attribute {
    name: "flatten_patch",
    doc: "Whether the displacements share one axis, as in FlowNet2.",
    kind: Kind::FLAG,
    default: Some(Value::Int(0)),
};

/// What the attributes say about the height or the width.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub taps: i64,
    pub displacements: i64,
    pub stride: i64,
    pub dilation: i64,
    pub displacement_step: i64,
    pub padding: [i64; 2],
}

impl Window {
    /// `axis` is 0 for the height and 1 for the width.
    pub fn along(attributes: &Attributes, axis: usize) -> Self {
        let entry = |attribute, position: usize| {
            let values = attributes.ints(attribute);
            values[position % values.len()]
        };
        Self {
            taps: entry(&KERNEL_SIZE, axis),
            displacements: entry(&PATCH_SIZE, axis),
            stride: entry(&STRIDE, axis),
            dilation: entry(&DILATION, axis),
            displacement_step: entry(&DILATION_PATCH, axis),
            padding: [entry(&PADDING, axis), entry(&PADDING, axis + 2)],
        }
    }

    /// The input's length plus this, over the stride, is the output's.
    fn margin(self) -> i64 {
        self.padding[0] + self.padding[1] - (self.taps - 1) * self.dilation - 1 + self.stride
    }
}

const B: Extent = Named("B");
const H: Extent = Named("H");
const W: Extent = Named("W");
const IMAGES: &[&[Extent]] = &[&[B, Named("C"), H, W], &[B, Named("C"), H, W]];
const PATCH_H: Extent = Derived("PH", |it| Window::along(it, 0).displacements);
const PATCH_W: Extent = Derived("PW", |it| Window::along(it, 1).displacements);
const PATCH: Extent = Computed(&PATCH_H, Multiply, &PATCH_W);
const OUT_H: Extent = Computed(
    &Computed(&H, Add, &Derived("margin", |it| Window::along(it, 0).margin())),
    FloorDivide,
    &Derived("stride", |it| Window::along(it, 0).stride),
);
const OUT_W: Extent = Computed(
    &Computed(&W, Add, &Derived("margin", |it| Window::along(it, 1).margin())),
    FloorDivide,
    &Derived("stride", |it| Window::along(it, 1).stride),
);

pub static OPERATOR: Operator = Operator {
    name: "Correlation",
    summary: "Compares each window of one feature map with displaced windows of another.",
    definition: "\
A list gives the height's value and then the width's, or one for both. Along each axis, tap `u` of
output position `o` reads `first` at `o * stride - padding + u * dilation`. For displacement `p` it
reads `second` further on by `p * dilation_patch - (patch_size - 1) * dilation_patch // 2`. The output
is the sum of their products over all taps and channels, taken in float32. In the shapes, `margin` is
both paddings plus `stride - (kernel_size - 1) * dilation - 1`, as for a convolution.

A pixel outside the input is 0, so its product with NaN or an infinity is NaN. With no channels the
output is 0. The rule `correlation-node` turns each library's arguments into these attributes.",
    attributes: &[
        &KERNEL_SIZE,
        &PATCH_SIZE,
        &STRIDE,
        &PADDING,
        &DILATION,
        &DILATION_PATCH,
        &NORMALIZE,
        &FLATTEN_PATCH,
    ],
    inputs: &[
        Input { name: "first", doc: "The features that stay.", elements: Element::FLOATS },
        Input { name: "second", doc: "The features that move.", elements: Element::FLOATS },
    ],
    outputs: &[Output {
        name: "output",
        doc: "One sum for each displacement and window. The vertical displacement varies slowest.",
        element: OutputElement::LikeInput(0),
    }],
    forms: &[
        Form { inputs: IMAGES, outputs: &[&[B, PATCH_H, PATCH_W, OUT_H, OUT_W]] },
        Form { inputs: IMAGES, outputs: &[&[B, PATCH, OUT_H, OUT_W]] },
    ],
    conflict: |attributes, form| {
        if attributes.ints(&PADDING).len() == 3 {
            return Some("`padding` must have one, two or four numbers");
        }
        let is_flat = form.outputs[0].len() == 4;
        (is_flat != attributes.flag(&FLATTEN_PATCH)).then_some("`flatten_patch` sets the rank")
    },
};
