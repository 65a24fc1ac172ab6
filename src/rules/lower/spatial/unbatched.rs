use super::POOLS;
use crate::engine::{
    About, Context, Evidence, Example, Grade, Harm, Outcome, Patch, Phase, Releases, Restriction,
    Rule,
};

pub static RULE: Rule = Rule {
    about: About {
        name: "unbatched-pooling",
        grade: Grade::Exact,
        why: "PyTorch pools a tensor that has no batch axis, and exports that although ONNX does not allow it.",
        doc: "\
SuperPoint does so with its scores. The input gets a batch axis of length 1, which the results lose again.",
    },
    phase: Phase::Lower,
    repairs: &[POOL_WITHOUT_BATCH],
    apply,
};

const POOL_WITHOUT_BATCH: Restriction = Restriction {
    name: "pool-without-batch-axis",
    ops: POOLS,
    applies: |cx| cx.ints("kernel_shape").is_some_and(|it| cx.rank(0) == Some(it.len() + 1)),
    harm: Harm::Rejected {
        cause: "its input has no batch axis",
        remedy: "Unsqueeze the input first.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (float[1, 2, 4] x) => (float[1, 1, 3] y) {
    y = MaxPool <kernel_shape = [2, 2]> (x)
}",
    },
};

fn apply(cx: &Context) -> Outcome {
    let batched = cx.required(0)?.unsqueeze(&[0]);
    let outputs = cx.b.edited(|node| node.inputs[0] = Some(batched.id));
    let unbatched = |output: Option<_>| Some(cx.b.value(output?).squeeze(&[0]).id);
    Ok(Patch::of_values(outputs.into_iter().map(unbatched).collect(), "got a batch axis"))
}
