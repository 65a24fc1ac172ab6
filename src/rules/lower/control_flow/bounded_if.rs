use trtmend_ir::graph::ValueId;
use trtmend_ir::infer::RESHAPES;
use trtmend_ir::target::Feature;

use super::Branches;
use super::branch_lengths::IF_LENGTHS;
use crate::engine::NoPatch::NotMine;
use crate::engine::{
    About, Context, Evidence, Example, Grade, Harm, Outcome, Patch, Phase, Releases, Restriction,
    Rule, declined,
};

pub static RULE: Rule = Rule {
    about: About {
        name: "bounded-if",
        grade: Grade::ReliesOnBound,
        why: "The target cannot build this If, but within the given shapes only one branch runs.",
        doc: "\
PyTorch exports `squeeze` of a dynamic axis as an If on whether its length is 1, and the branches
differ in rank. If `--min-shapes` and `--max-shapes` settle such a comparison of lengths, the If
becomes the branch that runs. If they do not, the blocker asks for them.",
    },
    phase: Phase::Lower,
    repairs: &[IF_RANKS, IF_LENGTHS, Restriction::missing(&["If"])],
    apply,
};

const IF_RANKS: Restriction = Restriction {
    name: "if-ranks",
    ops: &["If"],
    applies: ranks_differ,
    harm: Harm::Rejected {
        cause: "its branches give results of different ranks",
        remedy: "If it comes from `squeeze` on a dynamic axis, index or reshape instead.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (float[N, 3] x) => (float[?, 3] y)
<int64[1] one = {1}, int64[1] first = {0}> {
    rows = Shape <end = 1> (x)
    is_one = Equal(rows, one)
    y = If(is_one) <then_branch = t () => (a) { a = Squeeze(x, first) },
                    else_branch = e () => (b) { b = Relu(x) }>
}",
    },
};

pub const WITHIN_BOUNDS: &str = "The inputs stay within --min-shapes and --max-shapes.";

fn ranks_differ(cx: &Context) -> bool {
    let is_decided = cx.operand(0).is_some_and(|condition| {
        condition.is_stored()
            || condition.int().is_some() && cx.options.target.has(Feature::DecidedIf)
    });
    let Some((then, otherwise)) = cx.graph("then_branch").zip(cx.graph("else_branch")) else {
        return false;
    };
    let mut pairs = then.outputs.iter().zip(&otherwise.outputs);
    !is_decided
        && pairs
            .any(|(&a, &b)| cx.fact(a).rank().zip(cx.fact(b).rank()).is_some_and(|(a, b)| a != b))
}

fn apply(cx: &Context) -> Outcome {
    let branches = Branches::of(cx, cx.b)?;
    let holds = verdict(branches.condition.id, cx).ok_or(NotMine)?.ok_or_else(|| {
        declined(
            "which branch runs depends on a dynamic length",
            "Give --min-shapes and --max-shapes that settle it. For `squeeze`, the least length must be 2.",
        )
    })?;
    let what = format!("became its {}_branch", if holds { "then" } else { "else" });
    Ok(Patch::new(branches.taken(holds), what).assuming(Some(WITHIN_BOUNDS)))
}

/// If `condition` compares lengths: what it gives within the bounds, if that is always the same.
fn verdict(mut condition: ValueId, cx: &Context) -> Option<Option<bool>> {
    let mut is_negated = false;
    let comparison = loop {
        let node = cx.producer(condition)?;
        match node.standard_op() {
            "Not" => is_negated = !is_negated,
            op if op == "Cast" || RESHAPES.contains(&op) => {}
            _ => break node,
        }
        condition = node.input(0)?;
    };
    let length = |position| {
        let fact = cx.b.fact(comparison.input(position)?);
        fact.content.as_ref()?;
        fact.integers().filter(|it| it.len() == 1)?.pop()
    };
    let (least, most) = (&length(0)? - &length(1)?).stated_range();
    let (always, never) = match comparison.standard_op() {
        "Equal" => (least == 0 && most == 0, least > 0 || most < 0),
        "Greater" => (least > 0, most <= 0),
        "GreaterOrEqual" => (least >= 0, most < 0),
        "Less" => (most < 0, least >= 0),
        "LessOrEqual" => (most <= 0, least > 0),
        _ => return None,
    };
    Some((always || never).then_some(always != is_negated))
}
