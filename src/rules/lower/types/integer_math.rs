//! Operators that TensorRT has, but not for integers or bools.

use trtmend_ir::builder::Expr;
use trtmend_ir::graph::Element;

use super::with_inputs;
use crate::engine::{Context, Outcome, Patch, Restriction, rank_of};
use crate::rules::formulas::formulas;

formulas! {
    name: "integer-math",
    grade: Exact,
    why: "TensorRT has this operator only for other types.",
    doc: "An integer MatMul holds all its products at once, so it suits only small matrices.",
    also: [INTEGERS, BOOLS],
    "MatMul" => matmul, "Mul and ReduceSum";
    "MaxPool" => |cx| cx.maps(|x| cx.b.redone(x.float(), |_| {})),
        "the same on float32, since ONNX pools only 8-bit integers";
    "PRelu" => prelu, "Where";
    "ReduceMax" | "ReduceMin" => reduce_bools, "the same on int32";
    "Relu" => |cx| cx.maps(|x| x.max(x.literal(0.0))), "Max";
}

const INTEGERS: Restriction = Restriction::rejected(
    &["MatMul", "MaxPool", "PRelu", "Relu"],
    |cx| {
        cx.element(0).is_some_and(Element::is_index)
            && (cx.op != "Relu" || cx.element(0) == Some(Element::Int32))
    },
    "TensorRT has it only for floats",
    "Cast to float32 first.",
);

const BOOLS: Restriction = Restriction::rejected(
    &["ReduceMax", "ReduceMin"],
    |cx| cx.element(0) == Some(Element::Bool),
    "TensorRT does not reduce bools",
    "Cast to int32 first.",
);

fn matmul(cx: &Context) -> Outcome {
    let [left, right] = cx.leading()?;
    cx.gives([match (rank_of(left)?, rank_of(right)?) {
        (_, 1) => (left * right).sum(-1),
        (1, _) => (left.unsqueeze(&[1]) * right).sum(-2),
        _ => (left.unsqueeze(&[-1]) * right.unsqueeze(&[-3])).sum(-2),
    }])
}

fn prelu(cx: &Context) -> Outcome {
    cx.becomes(|[x, slope]| cx.b.select(x.less(x.literal(0.0)), x * slope, x))
}

fn reduce_bools<'b>(cx: &Context<'b>) -> Outcome {
    let outputs = with_inputs(cx.b, cx.inputs.len(), |_, input| input.widened());
    let is_true = |number: Expr<'b>| number.greater(number.literal(0.0));
    Ok(Patch::new(outputs.into_iter().flatten().map(is_true), "now reduces int32"))
}
