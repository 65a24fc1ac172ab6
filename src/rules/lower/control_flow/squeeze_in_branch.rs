use trtmend_ir::infer::axes_from_front;

use crate::engine::NoPatch::NotMine;
use crate::engine::{
    About, Context, Evidence, Example, Grade, Harm, Outcome, Patch, Phase, Releases, Restriction,
    Rule,
};

pub static RULE: Rule = Rule {
    about: About {
        name: "squeeze-in-branch",
        grade: Grade::Exact,
        why: "TensorRT holds both branches of an If to the profile, even one that does not run.",
        doc: "\
Inside an If, a Squeeze of a dynamic axis becomes a Gather of that axis's first element, which any
length allows.",
    },
    phase: Phase::Lower,
    repairs: &[DYNAMIC_SQUEEZE_IN_BRANCH],
    apply,
};

const DYNAMIC_SQUEEZE_IN_BRANCH: Restriction = Restriction {
    name: "dynamic-squeeze-in-branch",
    ops: &["Squeeze"],
    applies: |cx| {
        let is_dynamic = |&axis: &usize| cx.shape(0).is_some_and(|it| it[axis].known().is_none());
        cx.is_in_branch && axes(cx).is_some_and(|axes| axes.iter().any(is_dynamic))
    },
    harm: Harm::Doubtful,
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (float[N] x, float z) => (float y)
<int64[1] first = {0}> {
    is_wanted = IsNaN(z)
    y = If(is_wanted) <then_branch = t () => (a) { a = Squeeze(x, first) },
                       else_branch = e () => (b) { b = Relu(z) }>
}",
    },
};

fn axes(cx: &Context) -> Option<Vec<usize>> {
    axes_from_front(&cx.list("axes", 1).known()?, cx.rank(0)?)
}

fn apply(cx: &Context) -> Outcome {
    let mut axes = axes(cx).ok_or(NotMine)?;
    axes.sort_unstable();
    let first = cx.b.scalar(0);
    let picked = axes.iter().rfold(cx.required(0)?, |x, &axis| x.gather(axis as i64, first));
    Ok(Patch::new([picked], "became a Gather"))
}
