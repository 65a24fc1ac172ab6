use trtmend_operators::three_interpolate::OPERATOR;

use crate::engine::{About, Context, Grade, Outcome, Phase, Rule, declined, mine_if};
use crate::rules::custom_nodes::convention::by_spelling;
use crate::rules::custom_nodes::{is_claimed, replace};

pub static RULE: Rule = Rule {
    about: About {
        name: "three-interpolate",
        grade: Grade::ChangesRounding,
        why: "TensorRT has no ThreeInterpolate.",
        doc: "\
A node named `ThreeInterpolate` or `three_interpolate`, in any domain, becomes the ThreeInterpolate
operator. Its inputs must be features, indices and weights, in that order. The features are (B, C, N) in
PyTorch's libraries and (B, N, C) in TensorFlow's, and `custom-node` describes how that is decided.

A fourth input is dropped if it is a constant, as when PyTorch exports an unused argument of the
autograd Function, and shows that the node is PyTorch's. One that depends on the data is declined.",
    },
    phase: Phase::Translate,
    repairs: &[],
    apply,
};

const MEANING: &str = "ThreeInterpolate is PointNet++'s: features (B, C, N), indices, weights.";

fn apply(cx: &Context) -> Outcome {
    let name = OPERATOR.contract.name;
    if cx.inputs.len() <= 3 {
        return by_spelling(cx, |operator| operator == name);
    }
    let mut spellings = cx.options.catalog.spellings().iter();
    mine_if(is_claimed(
        cx,
        &OPERATOR,
        spellings.any(|it| it.names(cx) && it.mapping.operator == name),
    ))?;
    if cx.inputs.len() > 4 || cx.operand(3).is_some_and(|stray| stray.constant().is_none()) {
        return Err(declined(
            "after features, indices and weights it has inputs other than one constant",
            "If they do not affect the result, leave them out of the export.",
        ));
    }
    let mut patch = replace(&OPERATOR, [], cx)?;
    if cx.input(3).is_some() {
        patch.what += "; its constant fourth input was dropped";
    }
    Ok(patch.assuming(Some(MEANING)))
}
