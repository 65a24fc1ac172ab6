//! uint64 arithmetic on its bits in int64, where the numbers from 2^63 on are negative.

use trtmend_ir::builder::Expr;
use trtmend_ir::graph::Element;

use super::range::MOVING;
use super::with_inputs;
use crate::engine::{Context, NoPatch};

/// Operators that give the same bits whatever the sign, besides those that move elements.
const SIGN_BLIND: &[&str] = &[
    "Add",
    "Concat",
    "CumSum",
    "Equal",
    "Mul",
    "NonZero",
    "Pad",
    "ScatterElements",
    "ScatterND",
    "Sub",
    "Sum",
    "Trilu",
    "Where",
];

/// Operators that only compare their inputs, and give positions or some of those inputs.
const COMPARING: &[&str] = &[
    "ArgMax",
    "ArgMin",
    "Clip",
    "Greater",
    "GreaterOrEqual",
    "Less",
    "LessOrEqual",
    "Max",
    "Min",
    "ReduceMax",
    "ReduceMin",
    "TopK",
];

const HALF: f64 = -(i64::MIN as f64);

/// The node's results, with int64 in the place of uint64.
pub fn computed<'b>(cx: &Context<'b>) -> Result<Vec<Option<Expr<'b>>>, NoPatch> {
    let op = cx.standard_op();
    if matches!(op, "Div" | "Mod") {
        let [dividend, divisor] = cx.leading()?.map(Expr::long);
        return Ok(vec![Some(divided(dividend, divisor)[usize::from(op == "Mod")])]);
    }
    let compares = COMPARING.contains(&op);
    let is_blind = (MOVING.contains(&op) || SIGN_BLIND.contains(&op)) && cx.reduction().is_none();
    cx.lacks(!compares && !is_blind, "this operator on uint64")?;
    let convert = |bits: Expr<'b>, element| {
        if compares && element == Some(Element::Uint64) { ordered(bits) } else { bits }
    };
    let outputs = with_inputs(cx.b, cx.inputs.len(), |position, input| {
        let element = cx.element(position);
        convert(if element == Some(Element::Uint64) { input.long() } else { input }, element)
    });
    let restore = |(position, output): (usize, Option<Expr<'b>>)| {
        Some(convert(output?, cx.result(position)?.element))
    };
    Ok(outputs.into_iter().enumerate().map(restore).collect())
}

/// With the highest bit flipped, signed order is the unsigned one. A second flip undoes it.
fn ordered(bits: Expr) -> Expr {
    bits + i64::MIN
}

/// Half of the number, rounded down, which is never negative.
fn halved(bits: Expr) -> Expr {
    let half = (bits - bits.modulo(2)) / 2;
    bits.builder.select(bits.less(0), ordered(half), half)
}

/// The quotient and the remainder. Dividing half of the dividend falls short by at most one.
fn divided<'b>(dividend: Expr<'b>, divisor: Expr<'b>) -> [Expr<'b>; 2] {
    let b = dividend.builder;
    let quotient = b.select(divisor.less(0), 0, halved(dividend) / divisor * 2);
    let rest = dividend - quotient * divisor;
    let quotient = quotient + ordered(rest).at_least(ordered(divisor)).long();
    [quotient, dividend - quotient * divisor]
}

pub fn to_float(bits: Expr, to: Element) -> Expr {
    // The lost bit must still break a tie in rounding.
    let half = halved(bits);
    let sticky = half + bits.modulo(2) * (half + 1).modulo(2);
    let wide = if to == Element::Double { to } else { Element::Float };
    let large = sticky.cast(wide);
    bits.builder.select(bits.less(0), large + large, bits.cast(wide)).cast(to)
}

pub fn from_float(number: Expr) -> Expr {
    let (number, b) = (number.widened(), number.builder);
    let half = number.literal(HALF);
    b.select(number.less(half), number.long(), ordered((number - half).long()))
}
