//! Operators whose work or shapes depend on the data.

use super::Family;
use crate::checks::Fault;
use crate::target::{Feature, LARGEST_TOP_K};

pub static FAMILY: Family = Family {
    rules: &[],
    unrepaired: &[
        Fault::rejected(
            &["TopK"],
            |site, _| site.int("k").or_else(|| site.operand(1)?.int()) > Some(LARGEST_TOP_K),
            "TensorRT's TopK stops at K = 3840",
            "Take fewer elements, or sort outside the engine.",
        ),
        Fault::rejected(
            &["ScatterND"],
            |site, _| site.text("reduction").is_some_and(|it| it != "none"),
            "TensorRT's ScatterND has no `reduction`",
            "Use ScatterElements on a flattened tensor.",
        ),
        Fault::rejected(
            &["ScatterElements"],
            |site, _| site.text("reduction").is_some_and(|it| it != "none"),
            "the target's ScatterElements has no `reduction`",
            "Build with trt10.0 or later.",
        )
        .unless(Feature::ScatterElementsReduction),
    ],
};
