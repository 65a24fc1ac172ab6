use trtmend_ir::builder::Expr;
use trtmend_ir::graph::Element;
use trtmend_ir::target::Feature;

use super::repairs;
use crate::engine::{
    About, Context, Evidence, Example, Grade, Harm, Outcome, Patch, Releases, Restriction, declined,
};

repairs! {
    About {
        name: "integer-power",
        grade: Grade::Exact,
        why: "The target's Pow takes only floats.",
        doc: "\
An integer exponent of a float is cast. A power of an integer becomes products of its squares, so
that no digit is lost. An integer to the power of a float is declined, unless that is a whole constant.",
    },
    INTEGER_BASE => multiply,
    INTEGER_EXPONENT => cast_exponent,
}

const INTEGER_BASE: Restriction = Restriction {
    name: "integer-base",
    ops: &["Pow"],
    applies: |cx| cx.element(0).is_some_and(Element::is_index),
    harm: Harm::Rejected {
        cause: "the target's Pow takes no integer base",
        remedy: "Multiply instead, or cast to float32 first.",
    },
    releases: Releases::Without(Feature::IntegerBase),
    evidence: Evidence::Read("the parsers of TensorRT 8.6 to 10.10, and the changelog of 10.12"),
    example: Example {
        opset: 17,
        graph: r"
g (int64[2] x) => (int64[2] y)
<int64 three = {3}> {
    y = Pow(x, three)
}",
    },
};

const INTEGER_EXPONENT: Restriction = Restriction {
    name: "integer-exponent",
    ops: &["Pow"],
    applies: |cx| {
        cx.element(0).is_some_and(Element::is_float)
            && cx.element(1).is_some_and(Element::is_integer)
    },
    harm: Harm::Rejected {
        cause: "the target's Pow takes no integer exponent",
        remedy: "Write the exponent as a float.",
    },
    releases: Releases::Without(Feature::IntegerExponent),
    evidence: Evidence::Read("the parsers of TensorRT 8.6 to 10.7"),
    example: Example {
        opset: 17,
        graph: r"
g (float[2] x) => (float[2] y)
<int64 three = {3}> {
    y = Pow(x, three)
}",
    },
};

/// From this exponent on, only the powers of -1, 0 and 1 fit an int64, and those repeat.
const OVERFLOWING: i64 = 64;

fn cast_exponent(cx: &Context) -> Outcome {
    // A 16-bit float would lose the last digit of a large exponent, and with it the result's sign.
    let [base, exponent] = cx.leading()?;
    let is_small =
        exponent.fact().ints().is_some_and(|it| it.iter().all(|it| it.unsigned_abs() <= 256));
    let wide = if is_small { base } else { base.widened() };
    let power = wide.binary("Pow", exponent.cast_like(wide)).cast_like(base);
    Ok(Patch::new([power], "now has a float exponent"))
}

fn multiply(cx: &Context) -> Outcome {
    let [base, exponent] = cx.leading()?;
    let is_whole = exponent.fact().element.is_some_and(Element::is_integer)
        || exponent.fact().floats().is_some_and(|it| it.iter().all(|it| it.fract() == 0.0));
    if !is_whole {
        return Err(declined("its exponent may be a fraction", "Cast the base to float32 first."));
    }
    let exponent = exponent.long();
    let is_plain =
        |it: &i64| (1..OVERFLOWING).contains(it) && exponent.fact().rank() <= base.fact().rank();
    let power = match exponent.fact().int().filter(is_plain) {
        Some(exponent) => constant_power(base, exponent),
        None => any_power(base, exponent),
    };
    Ok(Patch::new([power], "became products"))
}

fn constant_power(base: Expr, exponent: i64) -> Expr {
    match exponent {
        1 => base,
        _ if exponent % 2 == 0 => constant_power(base * base, exponent / 2),
        _ => constant_power(base, exponent - 1) * base,
    }
}

fn any_power<'b>(base: Expr<'b>, exponent: Expr<'b>) -> Expr<'b> {
    let (b, one, size) = (base.builder, base.literal(1.0), exponent.abs());
    let size = b.select(size.less(OVERFLOWING), size, size.remainder(2) + (OVERFLOWING - 2));
    let step = |(power, square): (Expr<'b>, Expr<'b>), bit: u32| {
        let is_set = (size / (1_i64 << bit)).remainder(2).equal(1);
        (power * b.select(is_set, square, one), square * square)
    };
    let (power, _) = (0..OVERFLOWING.ilog2()).fold((one, base), step);
    // A reciprocal is rounded towards 0.
    b.select(exponent.less(0).and(!base.abs().equal(one)), base.literal(0.0), power)
}
