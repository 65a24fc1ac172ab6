//! Uses of a supported operator that the target rejects, or builds wrongly.

use crate::engine::{Check, Context, Finding, Harm, Judge};
use crate::rules;

pub static SILENTLY_WRONG: Check = Check {
    name: "silently-wrong",
    blocks: true,
    doc: "The target builds the node without complaint, but the engine does not compute what ONNX defines.",
    judge: Judge::Node(silently_wrong),
};

pub static UNSUPPORTED_USE: Check = Check {
    name: "unsupported-use",
    blocks: true,
    doc: "The target has the operator, but not with these attributes, inputs or outputs.",
    judge: Judge::Node(unsupported_use),
};

pub static DOUBTFUL_USE: Check = Check {
    name: "doubtful-use",
    blocks: false,
    doc: "\
The target's builder fails on some models that have this pattern, and nothing in the file tells which.
`fix` rewrites the pattern where it can, and `build` finds out whether it matters.",
    judge: Judge::Node(doubtful_use),
};

fn doubtful_use(cx: &Context) -> Option<Finding> {
    let mut restrictions = rules::restrictions_on(&cx.op).iter();
    let found = restrictions.find(|it| matches!(it.harm, Harm::Doubtful) && it.is_in(cx))?;
    Some(Finding::new(
        format!("the builder may fail on it, as `trtmend explain {}` shows", found.name),
        "Let `trtmend build` ask the builder.",
    ))
}

fn silently_wrong(cx: &Context) -> Option<Finding> {
    first(cx, |harm| match harm {
        Harm::Wrong { cause, remedy } => Some((cause, remedy)),
        _ => None,
    })
}

fn unsupported_use(cx: &Context) -> Option<Finding> {
    first(cx, |harm| match harm {
        Harm::Rejected { cause, remedy } => Some((cause, remedy)),
        _ => None,
    })
    .map(Finding::rejection)
}

fn first(
    cx: &Context,
    describe: fn(Harm) -> Option<(&'static str, &'static str)>,
) -> Option<Finding> {
    rules::restrictions_on(&cx.op).iter().find_map(|restriction| {
        let (cause, remedy) = describe(restriction.harm)?;
        let is_found = cx.spared == Some(restriction.name) || restriction.is_in(cx);
        is_found.then(|| Finding::new(cause, remedy))
    })
}
