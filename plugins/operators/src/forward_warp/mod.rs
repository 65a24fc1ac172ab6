//! Moves each pixel along a flow, as frame interpolation does.

mod fallback;
mod kernel;
mod launch;

use trtmend_sdk::contract::Extent::{self, Fixed, Named};
use trtmend_sdk::contract::{Contract, Element, Form, Input, Output};
use trtmend_sdk::{Operator, attributes};

use crate::common::NAMESPACE;
use crate::common::points::B;

attributes! {
    pub struct Settings {
        /// What a pixel weighs: 1 in `sum` and `average`, its metric in `linear`, and the exponential
        /// of that in `softmax`.
        mode: Mode { Sum = "sum", Average = "average", Linear = "linear", Softmax = "softmax" } = Sum;
        /// What keeps a total weight from being 0: 1e-7 is added, 0 becomes 1, or it is raised to 1e-7.
        guard: Guard { Add = "add", Zero = "zero", Clip = "clip" } = Add;
    }
}

const H: Extent = Named("H");
const W: Extent = Named("W");
const IMAGES: &[Extent] = &[B, Named("C"), H, W];

pub static OPERATOR: Operator = Operator::new(CONTRACT, fallback::write)
    .plan(launch::PLAN)
    .cost("the standard operators sort four rows for each pixel")
    .known_as(KNOWN_AS);

const KNOWN_AS: &str = "`softsplat` in softmax-splatting";

const CONTRACT: Contract = Contract {
    namespace: NAMESPACE,
    name: "ForwardWarp",
    summary: "Adds each pixel to the four around the place that its flow leads to, as softsplat does.",
    definition: "\
The pixel `(x, y)` goes to `(x + flow[0], y + flow[1])`. Its channels, times its weight, are shared bilinearly
among the four pixels there. A share that falls outside the image is dropped, and so is a pixel whose flow is NaN.
In every mode but `sum`, the result is divided by the total weight that has arrived.

Arithmetic is float32. The kernel adds atomically, so the last digits may differ from run to run.",
    attributes: Settings::DECLARED,
    conditions: &[],
    inputs: &[
        Input::new("input", "The images.", Element::FLOATS).narrowable(),
        Input::new("flow", "How far each pixel moves to the right and down.", Element::FLOATS),
        Input::new("metric", "The importance of each pixel. `sum` and `average` do not use its values.", Element::FLOATS),
    ],
    outputs: &[Output::like("output", "The warped images.", 0)],
    forms: &[Form::new(&[IMAGES, &[B, Fixed(2), H, W], &[B, Fixed(1), H, W]], &[IMAGES])],
};
