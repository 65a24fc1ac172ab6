//! What the driver demands of every patch, whichever rule made it.

use trtmend_ir::graph::ValueId;
use trtmend_ir::infer::Demands;
use trtmend_ir::target::is_standard_operator;

use super::attributes::accounted_for;
use super::context::Context;
use super::declarations::Declared;
use super::outcome::{NoPatch, Patch, declined, mine_if};
use super::rule::{Phase, Rule};

/// A patch and, if the node is a custom one, how the file declares each of its results.
pub type Verified = (Patch, Vec<(ValueId, Declared)>);

pub fn apply_verified(rule: &Rule, cx: &Context) -> Result<Verified, NoPatch> {
    let patch = (rule.apply)(cx)?;
    // A function's body is the definition of its calls, so it cannot misread one.
    let is_reading = rule.phase != Phase::Inline;
    if is_reading {
        accounted_for(cx)?;
        // A patch would hide from the checks that the node has no meaning.
        mine_if(Demands::of(cx).met().is_ok())?;
    }
    let fault = |cause: String| {
        declined(
            format!("the rule `{}` {cause}", rule.about.name),
            "If ONNX Runtime runs the model, this is a fault in trtmend: please report it.",
        )
    };
    let mut interpreted = Vec::new();
    for (position, old) in cx.outputs.iter().enumerate() {
        let Some(old) = *old else { continue };
        let Some(new) = patch.outputs.get(position).copied().flatten() else {
            if cx.needs(position) {
                return Err(fault("would lose an output".to_owned()));
            }
            continue;
        };
        let (was, is) = (cx.fact(old), cx.fact(new));
        if !was.is_declared && was.contradicts(&is) {
            return Err(fault(format!("would turn {was} into {is}")));
        }
        // Where inference knows the node, a declaration that it refutes is not the patch's fault.
        if was.is_declared && is_reading && !cx.has_subgraphs() {
            let declared = cx.compare_with_file(old, &is)?;
            interpreted
                .extend((!is_standard_operator(cx.standard_op())).then_some((old, declared)));
        }
    }
    Ok((patch, interpreted))
}
