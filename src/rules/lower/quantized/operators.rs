//! ONNX Runtime's QLinear operators, each of which is a float one between two conversions.

use trtmend_ir::builder::Expr;

use super::BETWEEN_CONVERSIONS;
use crate::rules::formulas::{Call, axis_of, channels_first, formulas};
use crate::rules::{NoPatch, Outcome, Patch};

formulas! {
    name: "qlinear-operator",
    grade: ChangesRounding,
    why: "Only ONNX Runtime knows this quantized operator.",
    doc: "\
It becomes DequantizeLinear, the float operator and QuantizeLinear. A result that lies on a rounding
boundary may differ by one step.",
    "com.microsoft::QLinearAdd" => |call| binary(call, "Add"), "Add";
    "com.microsoft::QLinearAveragePool" => |call| pool(call, "AveragePool"), "AveragePool";
    "com.microsoft::QLinearConcat" => concat, "Concat";
    "com.microsoft::QLinearGlobalAveragePool" => |call| pool(call, "GlobalAveragePool"),
        "GlobalAveragePool";
    "com.microsoft::QLinearLeakyRelu" => |call| unary(call, "LeakyRelu"), "LeakyRelu";
    "com.microsoft::QLinearMul" => |call| binary(call, "Mul"), "Mul";
    "com.microsoft::QLinearSigmoid" => |call| unary(call, "Sigmoid"), "Sigmoid";
    "com.microsoft::QLinearSoftmax" => softmax, "Softmax";
    "com.microsoft::QLinearWhere" => select, "Where";
}

/// `op` on `x`, with the scale at `position` and the zero point after it, in the type of `like`.
fn converted<'b>(
    call: &Call<'b>,
    op: &str,
    x: Expr<'b>,
    position: usize,
    like: Expr<'b>,
) -> Result<Expr<'b>, NoPatch> {
    let zero = call.b.input(position + 1).unwrap_or_else(|| like.literal(0.0));
    call.b.require_opset(10);
    Ok(call.b.op(op, &[x, call.required(position)?.item(), zero.item()], []))
}

fn dequantized<'b>(call: &Call<'b>, position: usize) -> Result<Expr<'b>, NoPatch> {
    let x = call.required(position)?;
    converted(call, "DequantizeLinear", x, position + 1, x)
}

/// Quantizes `x` by the scale at `position`, to the type of the input at `like`.
fn quantized<'b>(call: &Call<'b>, x: Expr<'b>, position: usize, like: usize) -> Outcome {
    let output = converted(call, "QuantizeLinear", x, position, call.required(like)?)?;
    Ok(Patch::new([output], BETWEEN_CONVERSIONS))
}

fn unary(call: &Call, op: &str) -> Outcome {
    quantized(call, call.as_standard(op, &[dequantized(call, 0)?], |_| true), 3, 0)
}

fn binary(call: &Call, op: &str) -> Outcome {
    quantized(call, dequantized(call, 0)?.binary(op, dequantized(call, 3)?), 6, 0)
}

fn pool(call: &Call, op: &str) -> Outcome {
    let pool = |x| call.as_standard(op, &[x], |name| name != "channels_last");
    quantized(call, channels_first(dequantized(call, 0)?, call.flag("channels_last"), pool)?, 3, 0)
}

fn concat(call: &Call) -> Outcome {
    let parts = (2..call.inputs.len()).step_by(3).map(|position| dequantized(call, position));
    let parts = parts.collect::<Result<Vec<_>, _>>()?;
    quantized(call, call.b.join(call.int("axis").unwrap_or(0), &parts), 0, 2)
}

fn softmax(call: &Call) -> Outcome {
    let (x, (_, rank)) = (dequantized(call, 0)?, call.ranked()?);
    let axis = axis_of(call.int("axis").unwrap_or(-1), rank)?;
    let output = match call.int("opset") {
        Some(13..) => x.moved(axis, rank - 1, rank).softmax("Softmax").moved(rank - 1, axis, rank),
        _ => x.flatten(axis as i64).softmax("Softmax").reshape(x.shape()),
    };
    quantized(call, output, 3, 0)
}

fn select(call: &Call) -> Outcome {
    quantized(
        call,
        call.b.select(call.required(0)?, dequantized(call, 1)?, dequantized(call, 4)?),
        7,
        1,
    )
}
