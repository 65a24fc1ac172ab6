//! Custom nodes that are one of our operators under another name.

pub mod contributed;
pub mod images;
mod mapped;
mod plugin_node;
pub mod points;
pub mod voxels;

pub use mapped::spellings;
use trtmend_ir::builder::{Builder, Expr};
use trtmend_ir::graph::{PLUGIN_NAMESPACE, PLUGIN_VERSION};
use trtmend_ir::infer::{InferredNode, operator_of};
use trtmend_ops::{Attributes, Value};

use crate::engine::{Context, NoPatch, Outcome, Patch, Rule, declined};
use crate::operators::{Implementation, keep_all};

pub static RULES: &[&Rule] = &[&mapped::RULE, &plugin_node::RULE];

/// Attributes that exporters add, and that say nothing about the result.
const BOOKKEEPING: &[&str] =
    &[PLUGIN_NAMESPACE, PLUGIN_VERSION, "inplace", "module", "name", "operator", "overload_name"];

/// Whether the node is to be read as `implementation`: by a plain `--map`, or else by its name.
fn is_claimed(cx: &Context, implementation: &Implementation, by_name: bool) -> bool {
    match cx.options.mapping(cx) {
        Some(mapping) => {
            mapping.is_plain() && mapping.operator.name == implementation.contract.name
        }
        None => by_name && is_foreign(cx),
    }
}

/// Whether nothing but its name says what the node means.
fn is_foreign(cx: &Context) -> bool {
    operator_of(cx).is_none() && !cx.functions.iter().any(|it| it.is_called_by(cx))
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

/// Replaces the node with `implementation` on its leading inputs.
fn replace<'a>(
    implementation: &Implementation,
    attributes: impl IntoIterator<Item = (&'a str, Value)>,
    cx: &Context,
) -> Outcome {
    let operator = implementation.contract;
    if cx.outputs.len() != operator.outputs.len() {
        let (found, expected) = (cx.outputs.len(), operator.outputs.len());
        return Err(misfit(implementation, format!("it has {found} outputs, not {expected}")));
    }
    let inputs: Vec<_> = (0..operator.inputs.len()).map(|position| cx.b.input(position)).collect();
    let inputs = fill_gaps(implementation, &inputs, cx.b)?;
    let (outputs, what) = call(implementation, &inputs, attributes, cx)?;
    Ok(Patch::new(outputs, what))
}

/// The inputs up to the last that is given. A mask that is omitted before it keeps every row.
fn fill_gaps<'b>(
    implementation: &Implementation,
    inputs: &[Option<Expr<'b>>],
    b: &'b Builder,
) -> Result<Vec<Expr<'b>>, NoPatch> {
    let count = inputs.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
    let mask = |position: usize| {
        let masked = position.checked_sub(implementation.contract.required_inputs())?;
        Some(keep_all(b, inputs[masked]?))
    };
    let input = |position: usize| {
        let input = inputs[position].or_else(|| mask(position));
        input.ok_or_else(|| misfit(implementation, format!("its input {position} is omitted")))
    };
    (0..count).map(input).collect()
}

/// Adds `implementation`, and gives its outputs and what to say about it.
pub fn call<'a, 'b>(
    implementation: &Implementation,
    inputs: &[Expr<'b>],
    attributes: impl IntoIterator<Item = (&'a str, Value)>,
    cx: &Context<'b>,
) -> Result<(Vec<Expr<'b>>, String), NoPatch> {
    let attributes =
        Attributes::new(implementation.contract, attributes).map_err(|it| it.to_string());
    let written = attributes.and_then(|it| implementation.write(cx.b, inputs, &it, cx.options));
    written.map_err(|cause| misfit(implementation, cause))
}

fn misfit(implementation: &Implementation, cause: String) -> NoPatch {
    let name = implementation.contract.name;
    declined(
        format!("it does not fit {name}: {cause}"),
        format!("Export it as `trtmend explain {name}` describes."),
    )
}
