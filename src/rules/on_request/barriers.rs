//! Copies that change nothing, but keep TensorRT from fusing the layers on their two sides.

use trtmend_ir::builder::Expr;
use trtmend_ir::graph::{Element, Tensor};
use trtmend_ir::infer::Fact;
use trtmend_ir::target::MOST_AXES;

use super::{between, same, spelling};
use crate::engine::{Context, Outcome, mine_if};

spelling! {
    GATHERED_INPUTS, "fused-inputs", Exact, |cx| inputs_through(cx, gathered),
    "The builder fails where it fuses this node with those before it.",
    "Each input that the model computes is read through a Gather of all its elements."
}

spelling! {
    SCATTERED_INPUTS, "entangled-inputs", Exact, |cx| inputs_through(cx, scattered),
    "The builder fails where it fuses this node with those before it, or computes them as a shape.",
    "Each input that the model computes is copied by a ScatterND, which TensorRT runs as a layer of
its own, on the device."
}

spelling! {
    SCATTERED_RESULTS, "entangled-results", Exact, results_scattered,
    "The builder fails where it fuses this node with those after it, or computes it as a shape.",
    "Each result is copied by a ScatterND, as in `entangled-inputs`."
}

/// Quantized tensors must stay beside their conversions, and shapes must stay shapes.
fn can_pass(fact: &Fact) -> bool {
    use Element::*;
    matches!(fact.element, Some(Float | Float16 | Bfloat16 | Double | Int32 | Int64 | Bool))
        && fact.rank().is_some_and(|rank| rank < MOST_AXES)
        && fact.content.is_none()
        && !fact.is_declared
}

fn gathered(value: Expr) -> Expr {
    match value.fact().rank().unwrap_or(0).checked_sub(1) {
        Some(last) => value.gather(last as i64, value.length(last).range()),
        None => value.unsqueeze(&[0]).gather(0, value.builder.scalar(0)),
    }
}

pub fn scattered(value: Expr) -> Expr {
    let (b, is_bool) = (value.builder, value.fact().element == Some(Element::Bool));
    let row = if is_bool { value.widened() } else { value }.unsqueeze(&[0]);
    let first = b.constant(Tensor::int64(&[1, 1], &[0]));
    b.op("ScatterND", &[row, first, row], []).squeeze(&[0]).cast_like(value)
}

fn inputs_through(cx: &Context, copy: fn(Expr) -> Expr) -> Outcome {
    mine_if(cx.operands().any(can_pass))?;
    let passed = |_, input| if can_pass(&Expr::fact(input)) { copy(input) } else { input };
    Ok(between(cx, passed, |_| {}, same, "now reads copies of its inputs"))
}

fn results_scattered(cx: &Context) -> Outcome {
    mine_if(cx.results().any(can_pass))?;
    let passed = |_, it| if can_pass(&Expr::fact(it)) { scattered(it) } else { it };
    Ok(between(cx, same, |_| {}, passed, "now passes on copies of its results"))
}
