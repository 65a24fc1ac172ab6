//! PyTorch's `grid_sample`. Attribute names and values are those of `aten::grid_sampler`.

use crate::Extent::{self, Fixed, Named};
use crate::{Attribute, Element, Form, Input, Kind, Operator, Output, OutputElement, Value};

pub const BILINEAR: i64 = 0;
pub const NEAREST: i64 = 1;
pub const BICUBIC: i64 = 2;

pub const ZEROS: i64 = 0;
pub const BORDER: i64 = 1;
pub const REFLECTION: i64 = 2;

pub static INTERPOLATION_MODE: Attribute = Attribute {
    name: "interpolation_mode",
    doc: "How the pixels around a position are combined. Bicubic is 2-D only.",
    kind: Kind::Choice(&["bilinear", "nearest", "bicubic"]),
    default: Some(Value::Int(BILINEAR)),
};

pub static PADDING_MODE: Attribute = Attribute {
    name: "padding_mode",
    doc: "What lies outside the input.",
    kind: Kind::Choice(&["zeros", "border", "reflection"]),
    default: Some(Value::Int(ZEROS)),
};

pub static ALIGN_CORNERS: Attribute = Attribute {
    name: "align_corners",
    doc: "Whether -1 and 1 are the centres of the corner pixels rather than their outer edges.",
    kind: Kind::FLAG,
    default: Some(Value::Int(0)),
};

const B: Extent = Named("B");
const C: Extent = Named("C");
const H: Extent = Named("H");
const W: Extent = Named("W");
const OUT_D: Extent = Named("oD");
const OUT_H: Extent = Named("oH");
const OUT_W: Extent = Named("oW");

pub static OPERATOR: Operator = Operator {
    name: "GridSampler",
    summary: "Samples an image or a volume at given positions, as `torch.nn.functional.grid_sample`.",
    definition:
        "\
The grid's last axis holds x, y and, for a volume, z. On an axis of `S` pixels, `g` is the position
`(g + 1) * (S - 1) / 2` with `align_corners`, and `((g + 1) * S - 1) / 2` without. Nearest rounds
ties to even, and bicubic uses A = -0.75. Positions and sums are taken in float32.

With `zeros`, a pixel outside the input adds nothing, so a position that is NaN or infinite gives 0.
With `border`, NaN counts as position 0; with `reflection`, NaN and both infinities do. Bicubic
gives NaN for a position that is not finite, whatever the padding. An input with no pixels gives 0.",
    attributes: &[&INTERPOLATION_MODE, &PADDING_MODE, &ALIGN_CORNERS],
    inputs: &[
        Input { name: "input", doc: "The images or volumes.", elements: Element::FLOATS },
        Input { name: "grid", doc: "Positions, from -1 to 1 inside.", elements: Element::FLOATS },
    ],
    outputs: &[Output {
        name: "output",
        doc: "One sample for each position and channel.",
        element: OutputElement::LikeInput(0),
    }],
    forms: &[
        Form {
            inputs: &[&[B, C, H, W], &[B, OUT_H, OUT_W, Fixed(2)]],
            outputs: &[&[B, C, OUT_H, OUT_W]],
        },
        Form {
            inputs: &[&[B, C, Named("D"), H, W], &[B, OUT_D, OUT_H, OUT_W, Fixed(3)]],
            outputs: &[&[B, C, OUT_D, OUT_H, OUT_W]],
        },
    ],
    conflict: |attributes, form| {
        let is_volume = form.inputs[0].len() == 5;
        (is_volume && attributes.int(&INTERPOLATION_MODE) == BICUBIC)
            .then_some("bicubic interpolation is defined for 2-D inputs only")
    },
};
