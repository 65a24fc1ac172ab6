//! Activations, and arithmetic on single elements.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI};

use trtmend_ir::builder::Expr;
use trtmend_ir::graph::Element;
use trtmend_ir::target::Feature;

use super::remainder::{ROUNDED_FLOAT_MOD, modulo};
use crate::engine::{Context, Evidence, Example, Harm, Outcome, Releases, Restriction};
use crate::rules::formulas::formulas;

formulas! {
    name: "missing-function",
    grade: ChangesRounding,
    why: "The target does not have this elementwise operator.",
    doc: "It is written in operators that every target has. 16-bit floats are computed in float32.",
    also: [FLOORED_FLOAT_MOD, ROUNDED_FLOAT_MOD, INTEGER_SIGN],
    "CastLike" => cast_like, "Cast";
    "Celu" => celu, "`alpha * Elu(x / alpha)`";
    "Expm1" => |cx| cx.maps(expm1), "`t * (exp(x) + 1)`, with `t = tanh(x / 2)`";
    "GeGLU" | "Gelu" => gated_gelu, "Erf or Tanh";
    "GreaterOrEqual" => |cx| or_equal(cx, "Greater"), "Greater, Equal and Or";
    "HardSwish" => |cx| cx.maps(hard_swish), "`x * HardSigmoid(x)`";
    "IsInf" => is_inf, "comparisons with the infinities";
    "IsNaN" => |cx| cx.becomes(|[x]| !x.equal(x)), "`x != x`";
    "LessOrEqual" => |cx| or_equal(cx, "Less"), "Less, Equal and Or";
    "Log1p" => |cx| cx.maps(log1p), "Log, or a series near 0";
    "Mish" => |cx| cx.maps(mish), "`x * Tanh(Softplus(x))`";
    "Mod" => modulo, "`x - y * (x / y)`; for floats in several steps, so that nothing is rounded";
    "Round" => |cx| cx.maps(round), "Floor, with halves going to the even neighbour";
    "Shrink" => shrink, "Where";
    "Sign" => |cx| cx.maps(sign), "Where";
    "SwiGLU" | "Swish" => gated_swish, "`x * Sigmoid(alpha * x)`";
    "Xor" => |cx| cx.becomes(|[x, y]| x.or(y).and(!x.and(y))), "And, Or and Not";
}

const INTEGER_SIGN: Restriction = Restriction {
    name: "integer-sign",
    ops: &["Sign"],
    applies: |cx| cx.element(0).is_some_and(Element::is_index),
    harm: Harm::Rejected {
        cause: "the target's Sign takes no integers",
        remedy: "Cast to float32 first.",
    },
    releases: Releases::Without(Feature::Int64),
    evidence: Evidence::Read("the parsers of TensorRT 8.2 to 8.6"),
    example: Example {
        opset: 17,
        graph: r"
g (int32[2] x) => (int32[2] y) {
    y = Sign(x)
}",
    },
};

const FLOORED_FLOAT_MOD: Restriction = Restriction {
    name: "floored-float-mod",
    ops: &["Mod"],
    applies: |cx| !cx.flag("fmod") && cx.element(0).is_some_and(Element::is_float),
    harm: Harm::Rejected {
        cause: "TensorRT's Mod takes floats only with `fmod`",
        remedy: "Write it as `x - y * floor(x / y)`.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 29,
        graph: r"
g (float[2] x, float[2] z) => (float[2] y) {
    y = Mod(x, z)
}",
    },
};

pub fn gelu(x: Expr, is_approximate: bool) -> Expr {
    let curve = match is_approximate {
        true => ((x + x * x * x * x.literal(0.044715)) * x.literal(FRAC_2_PI.sqrt())).unary("Tanh"),
        false => (x * x.literal(FRAC_1_SQRT_2)).unary("Erf"),
    };
    x * x.literal(0.5) * (curve + x.literal(1.0))
}

pub fn swish(x: Expr, alpha: f32) -> Expr {
    x * (if alpha == 1.0 { x } else { x * x.literal(alpha.into()) }).unary("Sigmoid")
}

/// `activation` of the first input, times the second if there is one.
fn gated<'b>(cx: &Context<'b>, activation: impl FnOnce(Expr<'b>) -> Expr<'b>) -> Outcome {
    cx.maps(|x| cx.b.input(1).into_iter().fold(activation(x), |gate, it| gate * it.widened()))
}

fn gated_gelu(cx: &Context) -> Outcome {
    gated(cx, |x| gelu(x, cx.text("approximate") == Some("tanh")))
}

fn gated_swish(cx: &Context) -> Outcome {
    gated(cx, |x| swish(x, cx.float("alpha").unwrap_or(1.0)))
}

fn mish(x: Expr) -> Expr {
    x * x.unary("Softplus").unary("Tanh")
}

fn hard_swish(x: Expr) -> Expr {
    x * (x / x.literal(6.0) + x.literal(0.5)).clamp(x.literal(0.0), x.literal(1.0))
}

fn expm1(x: Expr) -> Expr {
    (x * x.literal(0.5)).unary("Tanh") * (x.unary("Exp") + x.literal(1.0))
}

/// Near 0, `1 + x` loses the digits that the series keeps.
pub fn log1p(x: Expr) -> Expr {
    let one = x.literal(1.0);
    let series = x * (one - x * (x.literal(0.5) - x / x.literal(3.0)));
    x.builder.select(x.abs().less(x.literal(0.005)), series, (one + x).unary("Log"))
}

fn round(x: Expr) -> Expr {
    let (below, half) = (x.floor(), x.literal(0.5));
    let is_odd = !(below * half).floor().equal(below * half);
    let rises = (x - below).greater(half).or((x - below).equal(half).and(is_odd));
    x.builder.select(rises, below + x.literal(1.0), below)
}

fn sign(x: Expr) -> Expr {
    let (b, zero) = (x.builder, x.literal(0.0));
    b.select(x.greater(zero), x.literal(1.0), b.select(x.less(zero), x.literal(-1.0), x))
}

fn cast_like(cx: &Context) -> Outcome {
    let [input, like] = cx.leading()?;
    cx.lacks(like.fact().element.is_none(), "a type that is not known")?;
    cx.gives([input.cast_like(like)])
}

fn celu(cx: &Context) -> Outcome {
    let alpha = cx.float("alpha").unwrap_or(1.0).into();
    cx.maps(|x| {
        let curve = ((x / x.literal(alpha)).unary("Exp") - x.literal(1.0)) * x.literal(alpha);
        x.max(x.literal(0.0)) + curve.min(x.literal(0.0))
    })
}

fn or_equal(cx: &Context, op: &str) -> Outcome {
    let [x, y] = cx.leading()?;
    cx.gives([x.binary(op, y).or(x.equal(y))])
}

fn is_inf(cx: &Context) -> Outcome {
    let x = cx.required(0)?.widened();
    // Nothing equals NaN.
    let is = |name, infinity| {
        x.equal(x.literal(if cx.int(name) == Some(0) { f64::NAN } else { infinity }))
    };
    cx.gives([is("detect_positive", f64::INFINITY).or(is("detect_negative", f64::NEG_INFINITY))])
}

fn shrink(cx: &Context) -> Outcome {
    let (input, b) = (cx.required(0)?, cx.b);
    let x = if input.fact().element.is_some_and(Element::is_float) { input } else { input.float() };
    let [bound, bias] = [("lambd", 0.5), ("bias", 0.0)]
        .map(|(name, default)| x.literal(cx.float(name).unwrap_or(default).into()));
    let shrunk =
        b.select(x.less(-bound), x + bias, b.select(x.greater(bound), x - bias, x.literal(0.0)));
    cx.gives([shrunk.cast_like(input)])
}
