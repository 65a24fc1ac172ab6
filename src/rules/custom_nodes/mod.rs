//! Custom nodes that are one of our operators under another name.

pub mod contributed;
pub mod images;
mod mapped;
mod plugin_node;
pub mod points;
pub mod voxels;

use trtmend_contract::Value;
use trtmend_ir::graph::{PLUGIN_NAMESPACE, PLUGIN_VERSION};
use trtmend_ir::infer::InferredNode;
use trtmend_sdk::Operator;

use super::operator_call::{call, call_with_gaps, misfit};
use crate::engine::{Context, NoPatch, Outcome, Patch, Rule, declined};

pub static RULES: &[&Rule] = &[&mapped::RULE, &plugin_node::RULE];

/// Attributes that exporters add, and that say nothing about the result.
const BOOKKEEPING: &[&str] =
    &[PLUGIN_NAMESPACE, PLUGIN_VERSION, "inplace", "module", "name", "operator", "overload_name"];

/// Whether the node is to be read as `operator`: by a plain `--map`, or else by its name.
fn is_claimed(cx: &Context, operator: &Operator, by_name: bool) -> bool {
    match cx.options.mapping(cx) {
        Some(mapping) => mapping.is_plain() && mapping.operator == operator.contract.name,
        None => by_name && is_foreign(cx),
    }
}

/// Whether nothing but its name says what the node means.
fn is_foreign(cx: &Context) -> bool {
    cx.options.catalog.operator_of(cx).is_none() && cx.functions.called_by(cx).is_none()
}

/// An attribute that is not understood might change the meaning.
fn refuse_other_attributes(node: &InferredNode, understood: &[&str]) -> Result<(), NoPatch> {
    let mut names = node.attributes.iter().map(|attribute| attribute.name.as_str());
    match names.find(|name| !understood.contains(name) && !BOOKKEEPING.contains(name)) {
        Some(name) => Err(declined(
            format!("the meaning of its attribute `{name}` is not known"),
            "If the attribute does not affect the result, leave it out of the export.",
        )),
        None => Ok(()),
    }
}

/// Replaces the node with `operator` on its leading inputs.
fn replace<'a>(
    operator: &'static Operator,
    attributes: impl IntoIterator<Item = (&'a str, Value)>,
    cx: &Context,
) -> Outcome {
    let contract = &operator.contract;
    if cx.outputs.len() != contract.outputs.len() {
        let (found, expected) = (cx.outputs.len(), contract.outputs.len());
        return Err(misfit(operator, format!("it has {found} outputs, not {expected}")));
    }
    let inputs: Vec<_> = (0..contract.inputs.len()).map(|position| cx.b.input(position)).collect();
    let (outputs, what) = call_with_gaps(operator, &inputs, attributes, cx)?;
    Ok(Patch::new(outputs, what))
}
