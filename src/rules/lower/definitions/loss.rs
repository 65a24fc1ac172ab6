//! Losses, which models that score candidates keep after training.

use trtmend_ir::builder::Expr;

use crate::engine::{Context, NoPatch, Outcome, axis_of};
use crate::rules::formulas::formulas;

formulas! {
    name: "loss",
    grade: ChangesRounding,
    why: "TensorRT has no loss operators.",
    doc: "Weights, `ignore_index` and the three reductions are kept.",
    "NegativeLogLikelihoodLoss" => |cx| cx.gives([loss(cx, cx.required(0)?)?]),
        "GatherElements of each label's score";
    "SoftmaxCrossEntropyLoss" => cross_entropy, "the same, after LogSoftmax";
}

fn cross_entropy(cx: &Context) -> Outcome {
    let (scores, rank) = cx.ranked()?;
    let classes = axis_of(1, rank)?;
    let logs =
        scores.moved(classes, rank - 1, rank).softmax("LogSoftmax").moved(rank - 1, classes, rank);
    cx.gives([loss(cx, logs)?, logs])
}

fn loss<'b>(cx: &Context<'b>, logs: Expr<'b>) -> Result<Expr<'b>, NoPatch> {
    let (b, labels, zero) = (cx.b, cx.required(1)?.long(), logs.literal(0.0));
    let is_ignored = labels.equal(cx.int("ignore_index").unwrap_or(i32::MIN.into()));
    let labels = b.select(is_ignored, 0, labels);
    let weights = b.input(2).map_or(logs.literal(1.0), |weights| weights.gather(0, labels));
    let picked = logs.gather_elements(1, labels.unsqueeze(&[1]));
    let losses = b.select(is_ignored, zero, -picked.squeeze(&[1]) * weights);
    Ok(match cx.text("reduction").unwrap_or("mean") {
        "none" => losses,
        "sum" => losses.ravel().sum(0),
        _ => losses.ravel().sum(0) / b.select(is_ignored, zero, weights).ravel().sum(0),
    })
}
