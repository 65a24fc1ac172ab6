//! Mod. A float's remainder is always a float again, but `x - y * floor(x / y)` rounds on the way.

use trtmend_ir::builder::Expr;
use trtmend_ir::graph::Element::{self, Uint8, Uint16, Uint32, Uint64};
use trtmend_ir::infer::Fact;

use crate::engine::{Context, Evidence, Example, Harm, Outcome, Releases, Restriction};

pub const ROUNDED_FLOAT_MOD: Restriction = Restriction {
    name: "rounded-float-mod",
    ops: &["Mod"],
    applies: |cx| {
        cx.flag("fmod")
            && cx
                .operand(1)
                .is_some_and(|it| it.element.is_some_and(Element::is_float) && !is_binary(it))
    },
    harm: Harm::Wrong {
        cause: "TensorRT rounds the quotient first, so the remainder of 1.0 by 0.1 is 0, not 0.1",
        remedy: "Take the remainder of integers.",
    },
    releases: Releases::All,
    evidence: Evidence::Read("the importer of Mod in onnx-tensorrt"),
    example: Example {
        opset: 17,
        graph: r"
g (float[2] x) => (float[2] y)
<float tenth = {0.1}> {
    y = Mod <fmod = 1> (x, tenth)
}",
    },
};

/// Each takes 23 bits or more off the quotient.
const PASSES: usize = 3;
const FEW_TURNS: &str = "The dividend of a float Mod is less than 10^20 times its divisor.";

/// Whether it holds only powers of two, by which products and quotients are exact.
fn is_binary(divisor: &Fact) -> bool {
    let is_power =
        |it: &f64| it.is_normal() && it.to_bits().trailing_zeros() >= f64::MANTISSA_DIGITS - 1;
    divisor.floats().is_some_and(|all| all.iter().all(is_power))
}

pub fn modulo(cx: &Context) -> Outcome {
    let (b, y) = (cx.b, cx.required(1)?.widened());
    cx.lacks(y.fact().element.is_none(), "a type that is not known")?;
    let is_float = y.fact().element.is_some_and(Element::is_float);
    let is_unsigned = matches!(cx.element(1), Some(Uint8 | Uint16 | Uint32 | Uint64));
    let is_simple = cx.operand(1).is_some_and(is_binary);
    let patch = cx.maps(|x| {
        let zero = x.literal(0.0);
        let rest = if is_float { float_remainder(x, y, is_simple) } else { x.remainder(y) };
        let has_other_sign =
            rest.less(zero).and(y.greater(zero)).or(rest.greater(zero).and(y.less(zero)));
        if cx.flag("fmod") || is_unsigned { rest } else { b.select(has_other_sign, rest + y, rest) }
    })?;
    Ok(patch.assuming((is_float && !is_simple).then_some(FEW_TURNS)))
}

/// With the sign of `x`.
fn float_remainder<'b>(x: Expr<'b>, y: Expr<'b>, is_simple: bool) -> Expr<'b> {
    let (b, zero, divisor) = (x.builder, x.literal(0.0), y.abs());
    let mut rest = x.abs();
    if is_simple {
        rest = rest - (rest / divisor).floor() * divisor;
    } else {
        let [high, low] = halves(divisor);
        for _ in 0..PASSES {
            let quotient = (rest / divisor).floor();
            let (product, [upper, lower]) = (quotient * divisor, halves(quotient));
            // Dekker's product: exactly what rounding took from `product`.
            let lost = upper * high - product + upper * low + lower * high + lower * low;
            rest = rest - product - lost;
        }
        // The last quotient may have been rounded past a whole number.
        rest = b.select(rest.less(zero), rest + divisor, rest);
        rest = b.select(rest.less(divisor), rest, rest - divisor);
    }
    // The divisor may be infinite.
    b.select(x.abs().less(divisor), x, b.select(x.less(zero), -rest, rest))
}

/// Two floats that add up to `x`, with so few bits that a product of two such is exact.
fn halves(x: Expr) -> [Expr; 2] {
    let is_double = x.fact().element == Some(Element::Double);
    let digits = if is_double { f64::MANTISSA_DIGITS } else { f32::MANTISSA_DIGITS };
    let scaled = x * x.literal(f64::from((1 << digits.div_ceil(2)) + 1));
    let high = scaled - (scaled - x);
    [high, x - high]
}
