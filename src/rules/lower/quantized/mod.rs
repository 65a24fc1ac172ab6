//! Quantization in forms that TensorRT does not take.

mod conversion;
mod digits;
mod operators;
mod products;
mod shifted_int8;

use crate::engine::Rule;

pub static RULES: &[&Rule] =
    &[&shifted_int8::RULE, &conversion::RULE, &products::RULE, &operators::RULE];

const BETWEEN_CONVERSIONS: &str =
    "became a float operator between DequantizeLinear and QuantizeLinear";
