use trtmend_ir::builder::Expr;
use trtmend_ir::infer::REDUCTIONS;

use crate::engine::{
    About, Context, Evidence, Example, Grade, Harm, Outcome, Patch, Phase, Releases, Restriction,
    Rule, declined,
};

pub static RULE: Rule = Rule {
    about: About {
        name: "axes-from-input",
        grade: Grade::ChangesRounding,
        why: "TensorRT must know a reduction's axes when it builds the engine.",
        doc: "\
Each axis in turn is reduced, and a Slice takes either that result or the tensor as it was. The model
is slower for it, so store the axes if you can. A reduction without `keepdims`, whose other axes would
move, is declined, and so is a mean of integers.",
    },
    phase: Phase::Lower,
    repairs: &[COMPUTED_REDUCTION_AXES],
    apply: |cx| apply(cx),
};

const STORE: &str = "Make the axes a constant.";

const COMPUTED_REDUCTION_AXES: Restriction = Restriction {
    name: "computed-reduction-axes",
    ops: REDUCTIONS,
    applies: |cx| cx.operand(1).is_some_and(|axes| !axes.is_stored()),
    harm: Harm::Rejected { cause: "its axes are not a stored constant", remedy: STORE },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (float[2, 2, 2] x, int64[1] axes) => (float[?, ?, ?] y) {
    y = ReduceSum(x, axes)
}",
    },
};

fn apply<'b>(cx: &Context<'b>) -> Outcome {
    let (b, (input, rank), axes) = (cx.b, cx.ranked()?, cx.required(1)?);
    let count = axes.fact().dims().map(|dims| dims.iter().product::<i64>());
    let is_rounded = cx.op == "ReduceMean" && cx.element(0).is_some_and(|it| it.is_index());
    if cx.int("keepdims") == Some(0) || count.is_none_or(|it| it == 0) || is_rounded {
        return Err(declined("trtmend has no formula for this form of it", STORE));
    }
    let axes = axes.ravel().counted_from_front(b.scalar(rank as i64));
    let by_axes = |op, x| {
        let step = |x: Expr<'b>, axis: usize| {
            let is_reduced = axes.equal(axis as i64).any(0);
            let both = b.join(axis as i64, &[x.reduce(op, &[axis as i64], true), x]);
            let start = b.select(is_reduced, b.ints(&[0]), b.ints(&[1]));
            both.slice(axis as i64, start, b.select(is_reduced, b.ints(&[1]), x.length(axis) + 1))
        };
        (0..rank).fold(x, step)
    };
    let x = input.widened();
    let result = match &*cx.op {
        "ReduceL1" => by_axes("ReduceSum", x.abs()),
        "ReduceL2" => by_axes("ReduceSum", x * x).unary("Sqrt"),
        "ReduceLogSum" => by_axes("ReduceSum", x).unary("Log"),
        "ReduceSumSquare" => by_axes("ReduceSum", x * x),
        op => by_axes(op, x),
    };
    Ok(Patch::new([result.cast_like(input)], "now reduces each axis that its input names"))
}
