//! Operators that TensorRT has only for more axes.

use trtmend_ir::graph::Attribute;
use trtmend_ir::infer::REDUCTIONS;

use crate::engine::{Context, Evidence, Example, Harm, Outcome, Patch, Releases, Restriction};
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

const VECTOR: Restriction = Restriction {
    name: "vector-input",
    ops: &["ArgMax", "ArgMin", "LogSoftmax", "Softmax"],
    applies: |cx| cx.rank(0) == Some(1),
    harm: Harm::Rejected { cause: "TensorRT needs at least two axes", remedy: UNSQUEEZE },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (float[3] x) => (int64[1] y) {
    y = ArgMax(x)
}",
    },
};

const SCALAR: Restriction = Restriction {
    name: "reduced-scalar",
    ops: REDUCTIONS,
    applies: |cx| cx.rank(0) == Some(0),
    harm: Harm::Rejected { cause: "TensorRT does not reduce a scalar", remedy: UNSQUEEZE },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (float x) => (float y) {
    y = ReduceMax(x)
}",
    },
};

const VECTOR_TIMES_BATCH: Restriction = Restriction {
    name: "vector-times-batch",
    ops: &["MatMul"],
    applies: |cx| cx.rank(0) == Some(1) && cx.rank(1) > Some(2),
    harm: Harm::Rejected {
        cause: "TensorRT does not multiply a vector by a batch of matrices",
        remedy: UNSQUEEZE,
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (float[2] x, float[3, 2, 4] z) => (float[3, 4] y) {
    y = MatMul(x, z)
}",
    },
};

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
