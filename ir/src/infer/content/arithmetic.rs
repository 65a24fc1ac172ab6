//! Operators that compute. Floats are held as float64 and rounded to their type afterwards, which
//! for one addition, product, quotient or square root gives the correctly rounded result.

use std::cmp::Ordering;

use super::Array;
use crate::graph::Element;
use crate::infer::Scalar::{self, Float, Int};
use crate::infer::{Dim, InferredNode, shape};

pub fn evaluate(node: &InferredNode, element: Element, dims: &[i64]) -> Option<Vec<Scalar>> {
    let op = node.standard_op();
    match op {
        "Cast" | "CastLike" => {
            node.operand(0)?.scalars()?.into_iter().map(|it| cast(it, element)).collect()
        }
        "Neg" | "Abs" | "Not" | "Floor" | "Ceil" | "Sqrt" | "Reciprocal" => {
            node.operand(0)?.scalars()?.into_iter().map(|it| unary(op, it)).collect()
        }
        "Add" | "Sub" | "Mul" | "Div" | "Mod" | "Min" | "Max" | "And" | "Or" | "Xor" | "Equal"
        | "Less" | "Greater" | "LessOrEqual" | "GreaterOrEqual" => {
            let op = if op == "Mod" && node.flag("fmod") { "Remainder" } else { op };
            let operands = node.operands().map(Array::of).collect::<Option<Vec<_>>>()?;
            Array::generate(dims, |position| {
                let mut scalars = operands.iter().map(|operand| operand.broadcast_at(position));
                let first = scalars.next()??;
                scalars.try_fold(first, |left, right| binary(op, left, right?))
            })
        }
        "Where" => {
            let [condition, then, otherwise] = [0, 1, 2].map(|it| Array::of(node.operand(it)?));
            let (condition, then, otherwise) = (condition?, then?, otherwise?);
            Array::generate(dims, |position| {
                match condition.broadcast_at(position)?.into_int()?.known() {
                    Some(0) => otherwise.broadcast_at(position),
                    Some(_) => then.broadcast_at(position),
                    None => element.is_index().then(|| Int(Dim::some_integer())),
                }
            })
        }
        "ReduceProd" | "ReduceSum" if element.is_index() => {
            (shape::reduced_axes(node)?.len() == node.rank(0)?).then_some(())?;
            let (op, neutral) = if op == "ReduceProd" { ("Mul", 1) } else { ("Add", 0) };
            let mut scalars = node.operand(0)?.scalars()?.into_iter();
            Some(vec![scalars.try_fold(Int(neutral.into()), |total, it| binary(op, total, it))?])
        }
        "Range" => {
            let (start, delta) = (node.operand(0)?.int()?, node.operand(2)?.int()?);
            let at = |index: i64| Some(Int(start.checked_add(index.checked_mul(delta)?)?.into()));
            Array::generate(dims, |position| at(position[0]))
        }
        _ => None,
    }
}

fn cast(scalar: Scalar, to: Element) -> Option<Scalar> {
    /// Beyond this, the way through float64 would round twice.
    const EXACT: u64 = 1 << f64::MANTISSA_DIGITS;
    Some(match scalar {
        Int(dim) if to == Element::Bool => truth(dim.known()? != 0),
        Float(value) if to == Element::Bool => truth(value != 0.0),
        Int(dim) if to.is_float() => {
            Float(dim.known().filter(|it| it.unsigned_abs() <= EXACT)? as f64)
        }
        Float(value) if to.is_float() => Float(value),
        // Lengths fit either index type; other unknown integers might wrap around.
        Int(dim) if dim.known().is_some() || to == Element::Int64 => Int(dim),
        Int(dim) if to == Element::Int32 => {
            Int(if dim.lower_bound().is_some() { dim } else { Dim::some_integer() })
        }
        Float(value) if value.abs() < EXACT as f64 => Int((value as i64).into()),
        _ => return None,
    })
}

fn unary(op: &str, scalar: Scalar) -> Option<Scalar> {
    Some(match (op, scalar) {
        ("Neg", Int(dim)) => Int(&Dim::from(0) - &dim),
        ("Abs", Int(dim)) if dim.is_at_least(0) => Int(dim),
        ("Abs", Int(dim)) => Int(dim.known()?.checked_abs()?.into()),
        ("Not", Int(dim)) => truth(dim.known()? == 0),
        ("Neg", Float(value)) => Float(-value),
        ("Abs", Float(value)) => Float(value.abs()),
        ("Floor", Float(value)) => Float(value.floor()),
        ("Ceil", Float(value)) => Float(value.ceil()),
        ("Sqrt", Float(value)) => Float(value.sqrt()),
        ("Reciprocal", Float(value)) => Float(value.recip()),
        _ => return None,
    })
}

fn binary(op: &str, left: Scalar, right: Scalar) -> Option<Scalar> {
    match (left, right) {
        (Int(left), Int(right)) => {
            Some(Int(integer(op, &left, &right).unwrap_or_else(Dim::some_integer)))
        }
        (Float(left), Float(right)) => Some(match op {
            "Add" => Float(left + right),
            "Sub" => Float(left - right),
            "Mul" => Float(left * right),
            "Div" => Float(left / right),
            "Min" => Float(if left.partial_cmp(&right)?.is_le() { left } else { right }),
            "Max" => Float(if left.partial_cmp(&right)?.is_ge() { left } else { right }),
            _ => truth(comparison(op)?(left.partial_cmp(&right)?)),
        }),
        _ => None,
    }
}

fn integer(op: &str, left: &Dim, right: &Dim) -> Option<Dim> {
    let known = || left.known().zip(right.known());
    Some(match op {
        "Add" => left + right,
        "Sub" => left - right,
        "Mul" => left * right,
        "Div" => match known() {
            Some((left, right)) => left.checked_div(right)?.into(),
            None if left.is_at_least(0) && right.is_at_least(0) => {
                left.divide_exactly(right).unwrap_or_else(Dim::some_length)
            }
            None => left.divide_exactly(right)?,
        },
        "Remainder" => known().and_then(|(left, right)| left.checked_rem(right))?.into(),
        "Mod" => {
            let (left, right) = known()?;
            let remainder = left.checked_rem(right)?;
            let takes_divisors_sign = remainder != 0 && (remainder < 0) != (right < 0);
            (if takes_divisors_sign { remainder + right } else { remainder }).into()
        }
        "And" => known().map(|(left, right)| left & right)?.into(),
        "Or" => known().map(|(left, right)| left | right)?.into(),
        "Xor" => known().map(|(left, right)| left ^ right)?.into(),
        "Min" => (if holds(left, right, Ordering::is_le)? { left } else { right }).clone(),
        "Max" => (if holds(left, right, Ordering::is_ge)? { left } else { right }).clone(),
        _ => i64::from(holds(left, right, comparison(op)?)?).into(),
    })
}

fn comparison(op: &str) -> Option<fn(Ordering) -> bool> {
    Some(match op {
        "Equal" => Ordering::is_eq,
        "Less" => Ordering::is_lt,
        "Greater" => Ordering::is_gt,
        "LessOrEqual" => Ordering::is_le,
        "GreaterOrEqual" => Ordering::is_ge,
        _ => return None,
    })
}

/// What `test` says about how `left` compares with `right`, if it says the same on every run.
fn holds(left: &Dim, right: &Dim, test: fn(Ordering) -> bool) -> Option<bool> {
    if let (Some(left), Some(right)) = (left.known(), right.known()) {
        return Some(test(left.cmp(&right)));
    }
    let (above, below) = (left - right, right - left);
    let possible = [
        (Ordering::Less, !above.is_at_least(0)),
        (Ordering::Equal, !above.is_at_least(1) && !below.is_at_least(1)),
        (Ordering::Greater, !below.is_at_least(0)),
    ];
    let mut answers = possible.into_iter().filter(|it| it.1).map(|it| test(it.0));
    let first = answers.next()?;
    answers.all(|answer| answer == first).then_some(first)
}

fn truth(holds: bool) -> Scalar {
    Int(i64::from(holds).into())
}
