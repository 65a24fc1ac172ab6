//! Custom nodes that are one of our operators under another name.

pub mod grid_sampler;
pub mod plugin_node;
pub mod three_interpolate;

use trtmend_ops::Attributes;

use super::{Context, NoPatch, Outcome, Patch, declined};
use crate::builder::Builder;
use crate::infer::{Site, operator_of};
use crate::operators::{Implementation, PLUGIN_NAMESPACE, PLUGIN_VERSION};

/// Attributes that exporters add, and that say nothing about the result.
const BOOKKEEPING: &[&str] =
    &[PLUGIN_NAMESPACE, PLUGIN_VERSION, "inplace", "module", "name", "operator", "overload_name"];

/// Whether the node is to be read as `implementation`: by the user's word, or else by its name.
fn is_claimed(
    site: &Site,
    context: &Context,
    implementation: &Implementation,
    by_name: bool,
) -> bool {
    match context.options.mapped(site) {
        Some(operator) => operator.name == implementation.contract.name,
        // A function of that name says for itself what it means.
        None => {
            by_name
                && operator_of(site).is_none()
                && !context.functions.iter().any(|it| it.is_called_by(site))
        }
    }
}

/// An attribute that is not understood might change the meaning.
fn refuse_other_attributes(site: &Site, understood: &[&str]) -> Result<(), NoPatch> {
    let mut names = site.attributes.iter().map(|attribute| attribute.name.as_str());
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
    attributes: impl IntoIterator<Item = (&'a str, i64)>,
    site: &Site,
    b: &Builder,
    context: &Context,
) -> Outcome {
    let operator = implementation.contract;
    let misfit = |cause: String| {
        declined(cause, format!("Export it as `trtmend explain {}` describes.", operator.name))
    };
    if site.outputs.len() != operator.outputs.len() {
        let (found, expected) = (site.outputs.len(), operator.outputs.len());
        return Err(misfit(format!(
            "it has {found} outputs, and {} has {expected}",
            operator.name
        )));
    }
    let attributes =
        Attributes::new(operator, attributes).map_err(|error| misfit(error.to_string()))?;
    let inputs: Vec<_> =
        (0..operator.inputs.len()).filter_map(|position| b.input(position)).collect();
    let (outputs, what) =
        implementation.write(b, &inputs, &attributes, context.options).map_err(misfit)?;
    Ok(Patch::new(outputs, what))
}
