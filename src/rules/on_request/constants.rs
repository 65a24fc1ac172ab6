//! Constants folded further than `computed-constant` does, or hidden from TensorRT's parser.

use trtmend_ir::builder::Expr;
use trtmend_ir::infer::{Fact, is_elementwise};
use trtmend_ir::target::MOST_AXES;

use super::barriers::scattered;
use super::{between, same, spelling};
use crate::engine::{Context, Outcome, Patch, mine_if};

spelling! {
    FOLDED, "unfolded-constant", Exact, folded,
    "The builder fails on a computation whose result is the same on every run.",
    "The node becomes that constant, as with `computed-constant`, even if the model grows by that."
}

spelling! {
    UNFOLDED, "merged-constant", Exact, unfolded,
    "The builder fails where it merges a constant into a layer.",
    "The float constants of an elementwise operator, a convolution, a matrix product or a Concat are
copied by a ScatterND, so that the layer takes them as it takes any other tensor."
}

fn folded(cx: &Context) -> Outcome {
    mine_if(cx.standard_op() != "Constant" && cx.results().all(|it| it.constant().is_some()))?;
    let stored = |position| Some(cx.b.constant(cx.result(position)?.constant()?.clone()).id);
    Ok(Patch::of_values((0..cx.outputs.len()).map(stored).collect(), "became a constant"))
}

fn unfolded(cx: &Context) -> Outcome {
    let op = cx.standard_op();
    let is_weight = |fact: &Fact| {
        fact.is_stored()
            && fact.element.is_some_and(|it| it.is_float())
            && fact.rank() < Some(MOST_AXES)
    };
    let takes_tensors =
        matches!(op, "Concat" | "Conv" | "ConvTranspose" | "Gemm" | "MatMul" | "PRelu");
    mine_if((takes_tensors || is_elementwise(op)) && cx.operands().any(is_weight))?;
    let hidden = |_, it| if is_weight(&Expr::fact(it)) { scattered(it) } else { it };
    Ok(between(cx, hidden, |_| {}, same, "now reads copies of its constants"))
}
