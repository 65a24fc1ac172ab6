//! Writes one of the catalog's operators in a node's place, by the route that the options give.

use trtmend_contract::Value;
use trtmend_ir::builder::Expr;
use trtmend_sdk::Operator;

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
    let way = (cx.options.target, cx.options.route());
    let attributes = operator.contract.admit(attributes).map_err(|it| it.to_string());
    let written = attributes.and_then(|it| operator.write(cx.b, inputs, &it, way));
    written.map_err(|cause| misfit(operator, cause))
}

pub fn misfit(operator: &Operator, cause: String) -> NoPatch {
    let name = operator.contract.name;
    declined(
        format!("it does not fit {name}: {cause}"),
        format!("Export it as `trtmend explain {name}` describes."),
    )
}
