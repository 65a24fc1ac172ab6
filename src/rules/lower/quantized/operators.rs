//! ONNX Runtime's QLinear operators, each of which is a float one between two conversions.

use trtmend_ir::builder::Expr;

use super::BETWEEN_CONVERSIONS;
use crate::engine::{Context, NoPatch, Outcome, Patch, axis_of, channels_first};
use crate::rules::formulas::formulas;

formulas! {
    name: "qlinear-operator",
    grade: ChangesRounding,
    why: "Only ONNX Runtime knows this quantized operator.",
    doc: "\
It becomes DequantizeLinear, the float operator and QuantizeLinear. A result that lies on a rounding
boundary may differ by one step.",
    "com.microsoft::QLinearAdd" => |cx| binary(cx, "Add"), "Add";
    "com.microsoft::QLinearAveragePool" => |cx| pool(cx, "AveragePool"), "AveragePool";
    "com.microsoft::QLinearConcat" => concat, "Concat";
    "com.microsoft::QLinearGlobalAveragePool" => |cx| pool(cx, "GlobalAveragePool"),
        "GlobalAveragePool";
    "com.microsoft::QLinearLeakyRelu" => |cx| unary(cx, "LeakyRelu"), "LeakyRelu";
    "com.microsoft::QLinearMul" => |cx| binary(cx, "Mul"), "Mul";
    "com.microsoft::QLinearSigmoid" => |cx| unary(cx, "Sigmoid"), "Sigmoid";
    "com.microsoft::QLinearSoftmax" => softmax, "Softmax";
    "com.microsoft::QLinearWhere" => select, "Where";
}

/// `op` on `x`, with the scale at `position` and the zero point after it, in the type of `like`.
fn converted<'b>(
    cx: &Context<'b>,
    op: &str,
    x: Expr<'b>,
    position: usize,
    like: Expr<'b>,
) -> Result<Expr<'b>, NoPatch> {
    let zero = cx.b.input(position + 1).unwrap_or_else(|| like.literal(0.0));
    cx.b.require_opset(10);
    Ok(cx.b.op(op, &[x, cx.required(position)?.item(), zero.item()], []))
}

fn dequantized<'b>(cx: &Context<'b>, position: usize) -> Result<Expr<'b>, NoPatch> {
    let x = cx.required(position)?;
    converted(cx, "DequantizeLinear", x, position + 1, x)
}

/// Quantizes `x` by the scale at `position`, to the type of the input at `like`.
fn quantized<'b>(cx: &Context<'b>, x: Expr<'b>, position: usize, like: usize) -> Outcome {
    let output = converted(cx, "QuantizeLinear", x, position, cx.required(like)?)?;
    Ok(Patch::new([output], BETWEEN_CONVERSIONS))
}

fn unary(cx: &Context, op: &str) -> Outcome {
    quantized(cx, cx.as_standard(op, &[dequantized(cx, 0)?], |_| true), 3, 0)
}

fn binary(cx: &Context, op: &str) -> Outcome {
    quantized(cx, dequantized(cx, 0)?.binary(op, dequantized(cx, 3)?), 6, 0)
}

fn pool(cx: &Context, op: &str) -> Outcome {
    let pool = |x| cx.as_standard(op, &[x], |name| name != "channels_last");
    quantized(cx, channels_first(dequantized(cx, 0)?, cx.flag("channels_last"), pool)?, 3, 0)
}

fn concat(cx: &Context) -> Outcome {
    let parts = (2..cx.inputs.len()).step_by(3).map(|position| dequantized(cx, position));
    let parts = parts.collect::<Result<Vec<_>, _>>()?;
    quantized(cx, cx.b.join(cx.int("axis").unwrap_or(0), &parts), 0, 2)
}

fn softmax(cx: &Context) -> Outcome {
    let (x, (_, rank)) = (dequantized(cx, 0)?, cx.ranked()?);
    let axis = axis_of(cx.int("axis").unwrap_or(-1), rank)?;
    let output = match cx.int("opset") {
        Some(13..) => x.moved(axis, rank - 1, rank).softmax("Softmax").moved(rank - 1, axis, rank),
        _ => x.flatten(axis as i64).softmax("Softmax").reshape(x.shape()),
    };
    quantized(cx, output, 3, 0)
}

fn select(cx: &Context) -> Outcome {
    quantized(cx, cx.b.select(cx.required(0)?, dequantized(cx, 1)?, dequantized(cx, 4)?), 7, 1)
}
