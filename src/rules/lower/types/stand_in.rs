//! The integer types that TensorRT lacks, held in wider ones.

use trtmend_ir::builder::Expr;
use trtmend_ir::graph::{Element, Tensor};

/// The type that holds `element`'s values instead. For uint64 it holds their bits.
pub fn stand_in(element: Element) -> Option<Element> {
    use Element::*;
    match element {
        Int8 | Uint8 | Int16 | Uint16 => Some(Int32),
        Uint32 | Uint64 => Some(Int64),
        _ => None,
    }
}

/// What is left of an integer, or of a truncated float, in the bits of `narrow`: in its stand-in.
pub fn wrapped(value: Expr, narrow: Element) -> Expr {
    let wide = stand_in(narrow).unwrap_or(narrow);
    let Some(range) = narrow.integer_range() else { return value.cast(wide) };
    let value = if value.fact().element == Some(Element::Int64) { value } else { value.cast(wide) };
    let (least, count) = (*range.start() as f64, (range.end() - range.start() + 1) as f64);
    let wrapped = match range.start() {
        0 => value.modulo(value.literal(count)),
        _ => (value - value.literal(least)).modulo(value.literal(count)) + value.literal(least),
    };
    wrapped.cast(wide)
}

/// The same constant in its stand-in.
pub fn widened_constant(tensor: &Tensor) -> Option<Tensor> {
    match tensor.element {
        Element::Uint64 => Some(Tensor { element: Element::Int64, extras: None, ..tensor.clone() })
            .filter(|it| it.bytes.is_some()),
        narrow => Tensor::new(stand_in(narrow)?, &tensor.dims, tensor.all_numbers()?),
    }
}
