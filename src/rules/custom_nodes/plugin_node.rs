use trtmend_ir::builder::Builder;
use trtmend_ir::graph::{Attribute, AttributeValue, Node};
use trtmend_ir::infer::{Site, operator_of};

use super::{refuse_other_attributes, replace};
use crate::operators;
use crate::report::Grade;
use crate::rules::NoPatch::NotMine;
use crate::rules::{About, Context, Outcome, Rule, mine_if};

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
    repairs: &[],
    apply,
};

fn apply(site: &Site, b: &Builder, context: &Context) -> Outcome {
    let implementation =
        operator_of(site).and_then(|it| operators::implementation(it.name)).ok_or(NotMine)?;
    let operator = implementation.contract;
    mine_if(site.fits(operator))?;
    let names: Vec<_> = operator.attributes.iter().map(|attribute| attribute.name).collect();
    refuse_other_attributes(site, &names)?;
    let given = names.iter().filter_map(|&name| Some((name, site.attribute(name)?.to_contract()?)));
    let opset = b.opset();
    let patch = replace(implementation, given, site, b, context)?;

    let is_as_written = |written: &Node| {
        let is_same = |it: &Attribute| {
            let own = site.attribute(&it.name).and_then(AttributeValue::to_contract);
            (it.value.to_contract(), written.text(&it.name)) == (own, site.text(&it.name))
        };
        operator_of(written).is_some()
            && written.inputs == site.inputs
            && written.attributes.iter().all(is_same)
    };
    mine_if(b.opset() != opset || !b.last_added().as_ref().is_some_and(is_as_written))?;
    Ok(patch)
}
