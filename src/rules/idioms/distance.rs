//! Squared distances between points, as people write them.

use trtmend_ir::graph::Element;
use trtmend_ir::infer::{Scalar, reduced_axes};
use trtmend_ir::matching::Term;

/// `a` and `b`, in both orders, if `value` is `((a - b) ** 2).sum(-1)` over x, y and z in float32.
pub fn between(value: Term) -> Option<[[Term; 2]; 2]> {
    let sum = value.inferred(&["ReduceSum", "ReduceSumSquare"])?;
    let [terms] = value.made_by(&[&sum.op])?;
    let is_over_coordinates = reduced_axes(&sum)? == [sum.rank(0)?.checked_sub(1)?]
        && sum.int("keepdims") == Some(0)
        && sum.element(0) == Some(Element::Float);
    let difference = if sum.op == "ReduceSum" { base_of_square(terms)? } else { terms };
    let [a, b] = difference.made_by(&["Sub"]).filter(|_| is_over_coordinates)?;
    let is_points = |it: Term| {
        it.shape().is_some_and(|it| Some(it.len()) == sum.rank(0) && it[it.len() - 1].is(3))
    };
    (is_points(a) && is_points(b)).then_some([[a, b], [b, a]])
}

pub fn base_of_square(square: Term) -> Option<Term> {
    let [base, other] = square.made_by(&["Mul", "Pow"])?;
    let is_square = match square.producer()?.op.as_str() {
        "Mul" => base.id == other.id,
        _ => {
            [Scalar::Float(2.0), Scalar::Int(2.into())].contains(&other.fill()?)
                && base.shape() == square.shape()
        }
    };
    is_square.then_some(base)
}

/// `left < right` or `left <= right`, however spelled.
pub struct Comparison<'a> {
    pub left: Term<'a>,
    pub right: Term<'a>,
    pub counts_equal: bool,
    pub holds_for_nan: bool,
}

pub fn comparison(flags: Term) -> Option<Comparison> {
    let mut is_negated = false;
    let mut flags = Some(flags.unwrapped()).filter(|it| it.shape() == flags.shape())?;
    if let Some([inner]) = flags.made_by(&["Not"]) {
        (flags, is_negated) = (inner, true);
    }
    let [a, b] = flags.made_by(&["Less", "LessOrEqual", "Greater", "GreaterOrEqual"])?;
    let op = &flags.producer()?.op;
    let (left, right) = if op.starts_with("Less") != is_negated { (a, b) } else { (b, a) };
    let counts_equal = op.ends_with("Equal") != is_negated;
    Some(Comparison { left, right, counts_equal, holds_for_nan: is_negated })
}
