//! Bitwise operators, in integer arithmetic.

use trtmend_ir::builder::Expr;
use trtmend_ir::graph::{Element, Number};

use super::stand_in::stand_in;
use crate::engine::{Context, NoPatch, Outcome, declined};
use crate::rules::formulas::formulas;

formulas! {
    name: "bitwise",
    grade: Exact,
    why: "TensorRT has no bitwise operators.",
    doc: "\
Negative numbers are two's complement. BitCast to or from a float is declined, and so is a right
shift of uint64.",
    "BitCast" => bit_cast, "a Cast between integers of one width";
    "BitShift" => shift, "a product with, or a quotient by, a power of two";
    "BitwiseAnd" => |cx| combine(cx, |_, both| both),
        "Mod for a constant mask of low bits; otherwise all bits at once, along a new axis";
    "BitwiseNot" => |cx| integers(cx).and_then(|[x]| result(cx, x.literal(-1.0) - x)),
        "`-1 - x`";
    "BitwiseOr" => |cx| combine(cx, |sum, both| sum - both), "`x + y - (x & y)`";
    "BitwiseXor" => |cx| combine(cx, |sum, both| sum - both - both), "`x + y - 2 * (x & y)`";
}

/// The inputs in a type that TensorRT computes with.
fn integers<'b, const N: usize>(cx: &Context<'b>) -> Result<[Expr<'b>; N], NoPatch> {
    let element = cx.element(0).filter(|it| it.is_integer() || *it == Element::Bool);
    let element = element.ok_or_else(|| {
        declined("its input is not known to be an integer", "Compute it outside the engine.")
    })?;
    Ok(cx.leading()?.map(|input| input.cast(stand_in(element).unwrap_or(element))))
}

fn result<'b>(cx: &Context<'b>, value: Expr<'b>) -> Outcome {
    cx.gives([value.cast_like(cx.required(0)?)])
}

fn width(cx: &Context) -> u32 {
    cx.element(0).and_then(Element::bits).unwrap_or(64) as u32
}

/// `2^0` to `2^(count - 1)`, in the type of `like`.
fn powers(like: Expr, count: u32) -> Expr {
    like.builder.ints(&(0..count).map(|it| 1 << it).collect::<Vec<i64>>()).cast_like(like)
}

/// `finish` of the inputs' sum and their bitwise and. The sum may wrap around, and back.
fn combine<'b>(cx: &Context<'b>, finish: fn(Expr<'b>, Expr<'b>) -> Expr<'b>) -> Outcome {
    let [x, y] = integers(cx)?;
    let masked = |value: Expr<'b>, mask: Expr<'b>| {
        let [Number::Int(ones @ 0..0x4000_0000)] = mask.fact().constant()?.numbers()?[..] else {
            return None;
        };
        (ones & (ones + 1) == 0).then(|| value.modulo(mask + mask.literal(1.0)))
    };
    let both = masked(x, y).or_else(|| masked(y, x)).unwrap_or_else(|| and(x, y, width(cx)));
    result(cx, finish(x + y, both))
}

fn and<'b>(x: Expr<'b>, y: Expr<'b>, width: u32) -> Expr<'b> {
    let (b, zero, two) = (x.builder, x.literal(0.0), x.literal(2.0));
    // A negative number's bits are those that its complement lacks.
    let powers =
        powers(x, width.min(x.fact().element.and_then(Element::bits).unwrap_or(64) as u32 - 1));
    let lacks = |value: Expr<'b>| {
        let value = value.unsqueeze(&[-1]);
        let magnitude = b.select(value.less(zero), value.literal(-1.0) - value, value);
        (magnitude / powers).remainder(two).equal(value.less(zero).cast_like(x))
    };
    let lacks_bits = lacks(x).or(lacks(y));
    let sum_where = |holds| match b.select(holds, powers, zero) {
        // ONNX Runtime sums int64 in float64, which holds either half.
        terms if width > 32 => terms.part(-1, 0, 32).sum(-1) + terms.part(-1, 32, 64).sum(-1),
        terms => terms.sum(-1),
    };
    b.select(
        x.less(zero).and(y.less(zero)),
        x.literal(-1.0) - sum_where(lacks_bits),
        sum_where(!lacks_bits),
    )
}

fn shift(cx: &Context) -> Outcome {
    let ([x, amount], b, width) = (integers(cx)?, cx.b, width(cx));
    let is_left = cx.text("direction") == Some("LEFT");
    cx.lacks(!is_left && cx.element(0) == Some(Element::Uint64), "a right shift of uint64")?;
    // Two factors, since the highest power may be the sign bit.
    let (zero, table) = (x.literal(0.0), powers(x, width / 2 + 1));
    let count = amount.long().clamp(0, i64::from(width) - 1);
    let factors = [count / 2, count - count / 2].map(|it| table.gather(0, it));
    let is_within = count.equal(amount.long());
    if is_left {
        return result(cx, b.select(is_within, x * factors[0] * factors[1], zero));
    }
    // The complement of a negative number shifts as a positive one does.
    let flip = |value| b.select(x.less(zero), x.literal(-1.0) - value, value);
    result(cx, flip(b.select(is_within, flip(x) / factors[0] / factors[1], zero)))
}

fn bit_cast(cx: &Context) -> Outcome {
    let to = cx.int("to").and_then(Element::from_code);
    if to == cx.element(0) {
        return cx.gives([cx.required(0)?]);
    }
    let is_float = |element: Element| element.is_float() || element == Element::Bfloat16;
    let to = to.filter(|it| it.is_integer() && !cx.element(0).is_some_and(is_float));
    let to = to.ok_or_else(|| {
        declined(
            "TensorRT has no access to the bits of a float",
            "Reinterpret the buffer outside the engine.",
        )
    })?;
    let [x] = integers(cx)?;
    cx.gives([x.widened().cast(to)])
}
