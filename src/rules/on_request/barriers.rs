//! Copies that change nothing, but keep TensorRT from fusing the layers on their two sides.

use trtmend_ir::builder::Expr;
use trtmend_ir::graph::{Element, Tensor, ValueId};
use trtmend_ir::infer::{Fact, RESHAPES};
use trtmend_ir::target::MOST_AXES;

use super::{between, same, spelling};
use crate::engine::{Context, Evidence, Example, Harm, Outcome, Releases, Restriction, mine_if};
use crate::rules::lower::RECURRENT;

spelling! {
    GATHERED_INPUTS, "fused-inputs", Exact, |cx| inputs_through(cx, gathered),
    "The builder fails where it fuses this node with those before it.",
    "Each input that the model computes is read through a Gather of all its elements.",
    repairs: [SHARED_SAMPLE_IN_CONCAT, STACKED_SINGLE_STEPS]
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

const SHARED_SAMPLE_IN_CONCAT: Restriction = Restriction {
    name: "shared-sample-in-concat",
    ops: &["Concat"],
    applies: |cx| {
        cx.inputs
            .iter()
            .flatten()
            .any(|&it| cx.made_by(it, "GridSample").is_some() && cx.uses.count(it) > 1)
    },
    harm: Harm::Doubtful,
    releases: Releases::Rtx,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (float[1, 3, 16, 24] x, float[1, 16, 24, 2] grid, float[1, 1, 16, 24] mask)
=> (float[1, 6, 16, 24] y, float[1, 3, 16, 24] blend) {
    warped = GridSample(x, grid)
    weight = Neg(mask)
    part = Mul(warped, weight)
    blend = Add(x, part)
    y = Concat <axis = 1> (x, warped)
}",
    },
};

const STACKED_SINGLE_STEPS: Restriction = Restriction {
    name: "stacked-single-steps",
    ops: RECURRENT,
    applies: |cx| {
        let is_cut = |&state: &ValueId| {
            cx.source(state, RESHAPES)
                .1
                .is_some_and(|it| matches!(it.standard_op(), "Slice" | "Split"))
        };
        cx.shape(0).and_then(<[_]>::first).is_some_and(|steps| steps.is(1))
            && cx.inputs.iter().skip(5).take(2).flatten().any(is_cut)
    },
    harm: Harm::Doubtful,
    releases: Releases::Rtx,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r#"
g (float[1, 1, 1] x, float[2, 1, 1, 2] states) => (float[1, 4, 1] y)
<float[1, 4, 1] w = {1, 2, 3, 4}, int64[1] one = {1}, int64[1] last = {3}> {
    lower, upper = Split(states)
    a, b = Split <axis = 3> (lower)
    c, d = Split <axis = 3> (upper)
    h1 = Squeeze(a, last)
    c1 = Squeeze(b, last)
    h2 = Squeeze(c, last)
    c2 = Squeeze(d, last)
    all, h3, c3 = LSTM <hidden_size = 1> (x, w, w, "", "", h1, c1)
    rows = Squeeze(all, one)
    rest, h4, c4 = LSTM <hidden_size = 1> (rows, w, w, "", "", h2, c2)
    y = Concat <axis = 1> (h3, c3, h4, c4)
}"#,
    },
};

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
