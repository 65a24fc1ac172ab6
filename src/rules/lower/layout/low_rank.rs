//! Operators that TensorRT has only for more axes.

use trtmend_ir::graph::Attribute;
use trtmend_ir::infer::REDUCTIONS;

use crate::engine::{Context, Outcome, Patch, Restriction};
use crate::rules::formulas::formulas;

formulas! {
    name: "too-few-axes",
    grade: Exact,
    why: "TensorRT's layer needs more axes than this input has.",
    doc: "The input gets an axis of length 1, which the result loses again.",
    also: [VECTOR, SCALAR, VECTOR_TIMES_BATCH],
    "ArgMax" | "ArgMin" | "LogSoftmax" | "Softmax" => of_vector, "the same on one row";
    "MatMul" => vector_product, "the product of one row";
    "ReduceL1" | "ReduceL2" | "ReduceLogSum" | "ReduceLogSumExp" | "ReduceMax" | "ReduceMean"
        | "ReduceMin" | "ReduceProd" | "ReduceSum" | "ReduceSumSquare" => of_scalar,
        "the same on a vector of one element";
}

const VECTOR: Restriction = Restriction::rejected(
    &["ArgMax", "ArgMin", "LogSoftmax", "Softmax"],
    |cx| cx.rank(0) == Some(1),
    "TensorRT needs at least two axes",
    UNSQUEEZE,
);

const SCALAR: Restriction = Restriction::rejected(
    REDUCTIONS,
    |cx| cx.rank(0) == Some(0),
    "TensorRT does not reduce a scalar",
    UNSQUEEZE,
);

const VECTOR_TIMES_BATCH: Restriction = Restriction::rejected(
    &["MatMul"],
    |cx| cx.rank(0) == Some(1) && cx.rank(1) > Some(2),
    "TensorRT does not multiply a vector by a batch of matrices",
    UNSQUEEZE,
);

const UNSQUEEZE: &str = "Unsqueeze the input first.";
const WHAT: &str = "got an axis of length 1";

fn of_vector(cx: &Context) -> Outcome {
    let row = cx.required(0)?.unsqueeze(&[0]);
    let axis = if cx.opset < 11 { 1 } else { -1 };
    Ok(Patch::new([cx.b.redone(row, |node| node.set_attribute("axis", axis)).squeeze(&[0])], WHAT))
}

fn vector_product(cx: &Context) -> Outcome {
    let [vector, matrices] = cx.leading()?;
    Ok(Patch::new([vector.unsqueeze(&[0]).matmul(matrices).squeeze(&[-2])], WHAT))
}

fn of_scalar(cx: &Context) -> Outcome {
    let vector = cx.required(0)?.unsqueeze(&[0]);
    Ok(Patch::new([cx.b.op(&cx.op, &[vector], [Attribute::new("keepdims", 0)])], WHAT))
}
