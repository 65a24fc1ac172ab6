//! Quantization in forms that TensorRT does not take.

use super::Family;
use crate::checks::Fault;
use crate::graph::Element;

pub static FAMILY: Family = Family {
    rules: &[],
    unrepaired: &[Fault::rejected(
        &["QuantizeLinear", "DequantizeLinear"],
        |site, _| {
            let is_shifted = |zero: Vec<i64>| zero.iter().any(|&it| it != 0);
            site.operand(2).and_then(|it| it.ints()).is_some_and(is_shifted)
                || site.element(0) == Some(Element::Uint8)
        },
        "TensorRT takes only signed, symmetric quantization",
        "Quantize to int8 with a zero point of 0.",
    )],
};
