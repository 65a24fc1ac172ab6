//! Writes one of the catalog's operators in a node's place, by the route that the options give.

use trtmend_contract::Value;
use trtmend_ir::builder::Expr;
use trtmend_ir::graph::Node;
use trtmend_ir::infer::InferredNode;
use trtmend_operators::{furthest_point_sample, group_points};
use trtmend_sdk::{Operator, Route};

use crate::engine::{Context, NoPatch, declined};

/// Adds `operator`, and gives its outputs and what to say about it.
pub fn call<'a, 'b>(
    operator: &'static Operator,
    inputs: &[Expr<'b>],
    attributes: impl IntoIterator<Item = (&'a str, Value)>,
    cx: &Context<'b>,
) -> Result<(Vec<Expr<'b>>, String), NoPatch> {
    let inputs: Vec<_> = inputs.iter().copied().map(Some).collect();
    call_with_gaps(operator, &inputs, attributes, cx)
}

/// As [`call`], where an optional input may be omitted before one that is given.
pub fn call_with_gaps<'a, 'b>(
    operator: &'static Operator,
    inputs: &[Option<Expr<'b>>],
    attributes: impl IntoIterator<Item = (&'a str, Value)>,
    cx: &Context<'b>,
) -> Result<(Vec<Expr<'b>>, String), NoPatch> {
    let is_deferred = is_deferred(operator, cx);
    let way = (cx.options.target, if is_deferred { Route::Plugin } else { cx.options.route() });
    let attributes = operator.contract.admit(attributes).map_err(|it| it.to_string());
    let written = attributes.and_then(|it| operator.write(cx.b, inputs, &it, way));
    let (outputs, what) = written.map_err(|cause| misfit(operator, cause))?;
    Ok((outputs, if is_deferred { operator.describe_inlining() } else { what }))
}

/// Whether a call stays a node for now, so that `sample-of-a-sample` can see it. `plugin-node` inlines it later.
pub fn is_deferred(operator: &Operator, cx: &Context) -> bool {
    let seen = [&furthest_point_sample::OPERATOR, &group_points::OPERATOR];
    cx.defers_inlining
        && cx.options.route() == Route::StandardOperators
        && seen.into_iter().any(|it| std::ptr::eq(it, operator))
}

/// Whether the node is a valid call of `operator`.
pub fn is_call(node: &InferredNode, operator: &Operator) -> bool {
    node.domain == operator.contract.namespace
        && node.op == operator.contract.name
        && node.fits(&operator.contract)
}

/// The attributes that a call of `operator` has.
pub fn attributes_of(node: &Node, operator: &Operator) -> Vec<(&'static str, Value)> {
    let names = operator.contract.attributes.iter().map(|attribute| attribute.name);
    names.filter_map(|name| Some((name, node.attribute(name)?.to_contract()?))).collect()
}

pub fn misfit(operator: &Operator, cause: String) -> NoPatch {
    let name = operator.contract.name;
    declined(
        format!("it does not fit {name}: {cause}"),
        format!("Export it as `trtmend explain {name}` describes."),
    )
}
