//! Operators that TensorRT has, but not for integers or bools.

use trtmend_ir::builder::Expr;
use trtmend_ir::graph::Element;

use super::with_inputs;
use crate::engine::{
    Context, Evidence, Example, Harm, Outcome, Patch, Releases, Restriction, rank_of,
};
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

const INTEGERS: Restriction = Restriction {
    name: "integer-operand",
    ops: &["MatMul", "MaxPool", "PRelu", "Relu"],
    applies: |cx| {
        cx.element(0).is_some_and(Element::is_index)
            && (cx.op != "Relu" || cx.element(0) == Some(Element::Int32))
    },
    harm: Harm::Rejected {
        cause: "TensorRT has it only for floats",
        remedy: "Cast to float32 first.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (int32[2, 2] x) => (int32[2, 2] y) {
    y = MatMul(x, x)
}",
    },
};

const BOOLS: Restriction = Restriction {
    name: "reduced-bools",
    ops: &["ReduceMax", "ReduceMin"],
    applies: |cx| cx.element(0) == Some(Element::Bool),
    harm: Harm::Rejected {
        cause: "TensorRT does not reduce bools",
        remedy: "Cast to int32 first.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 20,
        graph: r"
g (bool[2] x) => (bool[1] y) {
    y = ReduceMax(x)
}",
    },
};

fn matmul(cx: &Context) -> Outcome {
    let [left, right] = cx.leading()?;
    cx.gives([match (rank_of(left)?, rank_of(right)?) {
        (_, 1) => (left * right).exact_sum(-1),
        (1, _) => (left.unsqueeze(&[1]) * right).exact_sum(-2),
        _ => (left.unsqueeze(&[-1]) * right.unsqueeze(&[-3])).exact_sum(-2),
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
