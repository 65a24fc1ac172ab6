//! PyTorch's `grid_sample`. Attribute names and values are those of `aten::grid_sampler`.

mod fallback;
mod kernel;
mod launch;
mod native;

pub use native::RENAMING_OPSET;
use trtmend_sdk::contract::Extent::{self, Attribute, Fixed, Named};
use trtmend_sdk::contract::{Condition, Contract, Element, Form, Input, Output};
use trtmend_sdk::{Operator, attributes};

use crate::common::NAMESPACE;

attributes! {
    pub struct Settings {
        /// How the pixels around a position are combined. Bicubic is 2-D only.
        interpolation_mode: Interpolation {
            Bilinear = "bilinear", Nearest = "nearest", Bicubic = "bicubic"
        } = Bilinear;
        /// What lies outside the input.
        padding_mode: Padding {
            Zeros = "zeros", Border = "border", Reflection = "reflection"
        } = Zeros;
        /// Whether -1 and 1 are the centres of the corner pixels rather than their outer edges.
        align_corners: bool = false;
    }
}

const B: Extent = Named("B");
const C: Extent = Named("C");
const H: Extent = Named("H");
const W: Extent = Named("W");
const OUT_D: Extent = Named("oD");
const OUT_H: Extent = Named("oH");
const OUT_W: Extent = Named("oW");

const NOT_BICUBIC: Condition = Condition::new(
    Attribute(Settings::NAMES.interpolation_mode),
    &[Interpolation::Bilinear as i64..=Interpolation::Nearest as i64],
    "bicubic interpolation is defined for 2-D inputs only",
);

pub static OPERATOR: Operator = Operator::new(CONTRACT, fallback::write)
    .plan(launch::PLAN)
    .native(native::write)
    .known_as(KNOWN_AS);

const KNOWN_AS: &str = "`grid_sample` in PyTorch, `GridSample` in ONNX, `grid_sampler` in mmdeploy, and `Resample2d` in FlowNet2";

const CONTRACT: Contract = Contract {
    namespace: NAMESPACE,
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
    attributes: Settings::DECLARED,
    conditions: &[],
    inputs: &[
        Input::new("input", "The images or volumes.", Element::FLOATS).narrowable(),
        Input::new("grid", "Positions, from -1 to 1 inside.", Element::FLOATS),
    ],
    outputs: &[Output::like("output", "One sample for each position and channel.", 0)],
    forms: &[
        Form::new(&[&[B, C, H, W], &[B, OUT_H, OUT_W, Fixed(2)]], &[&[B, C, OUT_H, OUT_W]]),
        Form::new(
            &[&[B, C, Named("D"), H, W], &[B, OUT_D, OUT_H, OUT_W, Fixed(3)]],
            &[&[B, C, OUT_D, OUT_H, OUT_W]],
        )
        .when(&[NOT_BICUBIC]),
    ],
};
