//! Custom nodes that are one of our operators under another name.

pub mod cameras;
pub mod contributed;
mod convention;
pub mod images;
pub mod lidar;
mod mapped;
mod named;
mod plugin_node;
pub mod points;
mod reading;
pub mod voxels;

use trtmend_contract::Value;
use trtmend_ir::builder::Expr;
use trtmend_ir::graph::Node;
use trtmend_ir::target::is_standard_operator;
use trtmend_sdk::Operator;

use super::lower::layout::first_of;
use super::operator_call::{call, call_with_gaps, misfit};
use crate::engine::{Context, Outcome, Patch, Rule};

pub static RULES: &[&Rule] = &[&mapped::RULE, &plugin_node::RULE];

/// The rules that know nodes by these names in any domain.
pub fn by_name() -> impl Iterator<Item = (&'static Rule, &'static [&'static str])> {
    [cameras::BY_NAME, images::BY_NAME, voxels::BY_NAME].into_iter().flatten().copied()
}

/// Whether the node is to be read as `operator`: by a plain `--map`, or else by its name.
fn is_claimed(cx: &Context, operator: &Operator, by_name: bool) -> bool {
    match cx.options.mapping(cx) {
        Some(mapping) => mapping.is_plain() && mapping.operator == operator.contract.name,
        None => by_name && is_foreign(cx),
    }
}

/// Whether nothing but its name says what the node means.
fn is_foreign(cx: &Context) -> bool {
    cx.options.catalog.operator_of(cx).is_none()
        && cx.functions.called_by(cx).is_none()
        && !names_its_own_plugin(cx)
}

/// Whether the node is meant for a plugin, and not for one of those whose meaning is public.
fn names_its_own_plugin(node: &Node) -> bool {
    node.names_a_plugin()
        && !matches!(&*node.domain, "mmcv" | "mmdeploy")
        && !NVIDIA_PLUGINS.contains(&&*node.op)
        && !is_standard_operator(node.standard_op())
}

const NVIDIA_PLUGINS: &[&str] = &[
    "ModulatedDeformConv2d",
    "PPScatterPlugin",
    "PillarScatterPlugin",
    "MultiscaleDeformableAttnPlugin_TRT",
];

/// The first `count` along `axis`, where a plugin gives that number as a vector of one element.
fn cut_to<'b>(cx: &Context, value: Expr<'b>, axis: usize, count: Expr<'b>) -> Expr<'b> {
    // A plugin's output cannot be a shape tensor, as the end of a Slice is.
    match cx.options.target.imports("", "NonZero") {
        true => first_of(value, axis, count.long()),
        false => value.before(axis as i64, count.long()),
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
