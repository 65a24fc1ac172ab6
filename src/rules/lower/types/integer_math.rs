//! Operators that TensorRT has, but not for integers or bools.

use trtmend_ir::builder::Expr;
use trtmend_ir::graph::Element;

use super::with_inputs;
use crate::checks::Fault;
use crate::rules::formulas::{Call, formulas, rank_of};
use crate::rules::{Outcome, Patch};

formulas! {
    name: "integer-math",
    grade: Exact,
    why: "TensorRT has this operator only for other types.",
    doc: "An integer MatMul holds all its products at once, so it suits only small matrices.",
    also: [INTEGERS, BOOLS],
    "MatMul" => matmul, "Mul and ReduceSum";
    "MaxPool" => |call| call.maps(|x| call.b.redone(x.float(), |_| {})),
        "the same on float32, since ONNX pools only 8-bit integers";
    "PRelu" => prelu, "Where";
    "ReduceMax" | "ReduceMin" => reduce_bools, "the same on int32";
    "Relu" => |call| call.maps(|x| x.max(x.literal(0.0))), "Max";
}

const INTEGERS: Fault = Fault::rejected(
    &["MatMul", "MaxPool", "PRelu", "Relu"],
    |site, _| {
        site.element(0).is_some_and(Element::is_index)
            && (site.op != "Relu" || site.element(0) == Some(Element::Int32))
    },
    "TensorRT has it only for floats",
    "Cast to float32 first.",
);

const BOOLS: Fault = Fault::rejected(
    &["ReduceMax", "ReduceMin"],
    |site, _| site.element(0) == Some(Element::Bool),
    "TensorRT does not reduce bools",
    "Cast to int32 first.",
);

fn matmul(call: &Call) -> Outcome {
    let [left, right] = call.leading()?;
    call.gives([match (rank_of(left)?, rank_of(right)?) {
        (_, 1) => (left * right).sum(-1),
        (1, _) => (left.unsqueeze(&[1]) * right).sum(-2),
        _ => (left.unsqueeze(&[-1]) * right.unsqueeze(&[-3])).sum(-2),
    }])
}

fn prelu(call: &Call) -> Outcome {
    call.becomes(|[x, slope]| call.b.select(x.less(x.literal(0.0)), x * slope, x))
}

fn reduce_bools<'b>(call: &Call<'b>) -> Outcome {
    let outputs = with_inputs(call.b, call.inputs.len(), |_, input| input.widened());
    let is_true = |number: Expr<'b>| number.greater(number.literal(0.0));
    Ok(Patch::new(outputs.into_iter().flatten().map(is_true), "now reduces int32"))
}
