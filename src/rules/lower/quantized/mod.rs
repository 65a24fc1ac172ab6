//! Quantization in forms that TensorRT does not take.

mod conversion;
mod operators;
mod products;
pub mod shifted_int8;

use crate::rules::Family;

pub static FAMILY: Family =
    Family { rules: &[&conversion::RULE, &products::RULE, &operators::RULE], unrepaired: &[] };

const BETWEEN_CONVERSIONS: &str =
    "became a float operator between DequantizeLinear and QuantizeLinear";
