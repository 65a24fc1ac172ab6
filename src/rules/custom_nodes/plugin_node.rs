use trtmend_ir::graph::{Attribute, AttributeValue, Node};

use super::replace;
use crate::engine::NoPatch::NotMine;
use crate::engine::{About, Context, Grade, Outcome, Phase, Rule, mine_if};
use crate::rules::operator_call::{attributes_of, is_deferred};

pub static RULE: Rule = Rule {
    about: About {
        name: "plugin-node",
        grade: Grade::ChangesRounding,
        why: "The node was written for another target, or another choice of `--plugins`.",
        doc: "\
A node in the `trtmend` domain is written again as this target and `--plugins` need it. So a fixed
model can be fixed for another target, and a node that you export in our domain needs only the
operator's own attributes. Its masks may be bool or omitted; the plugin gets them all, as int32.",
    },
    phase: Phase::Complete,
    repairs: &[],
    apply,
};

fn apply(cx: &Context) -> Outcome {
    let (b, catalog) = (cx.b, &cx.options.catalog);
    let operator = catalog.operator_of(cx).ok_or(NotMine)?;
    mine_if(cx.fits(&operator.contract) && !is_deferred(operator, cx))?;
    let opset = b.opset();
    let patch = replace(operator, attributes_of(cx, operator), cx)?;

    let is_as_written = |written: &Node| {
        let is_same = |it: &Attribute| {
            let own = cx.attribute(&it.name).and_then(AttributeValue::to_contract);
            (it.value.to_contract(), written.text(&it.name)) == (own, cx.text(&it.name))
        };
        catalog.operator_of(written).is_some()
            && written.inputs == cx.inputs
            && written.attributes.iter().all(is_same)
    };
    mine_if(b.opset() != opset || !b.last_added().as_ref().is_some_and(is_as_written))?;
    Ok(patch)
}
