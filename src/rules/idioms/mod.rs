//! Operators that people spell out in plain PyTorch to get through the export.
//!
//! A rule here starts at the last node of a spelling and follows its inputs back. It writes a bare
//! call of our operator, which a later phase routes, so that the next rule can still see it.

mod assignment;
mod ball_query;
mod distance;
pub mod distance_matrix;
pub mod furthest_points;
mod lifted_features;
mod masked_scatter;
mod pairs;
mod repeat_interleave;
mod sampled_attention;
mod selection;
mod sorted_prefix;
mod sparse_fusion;
mod unique;

use trtmend_contract::Value;
use trtmend_ir::builder::{Builder, Expr};
use trtmend_ir::graph::{Attribute, Node};
use trtmend_ir::infer::{InferredNode, check_contract};
use trtmend_sdk::Operator;

use crate::engine::Rule;

pub static RULES: &[&Rule] = &[
    &unique::RULE,
    &assignment::RULE,
    &masked_scatter::RULE,
    &furthest_points::RULE,
    &ball_query::RULE,
    &distance_matrix::RULE,
    &sorted_prefix::RULE,
    &repeat_interleave::RULE,
    &sparse_fusion::RULE,
    &sampled_attention::RULE,
    &lifted_features::RULE,
];

/// Adds a call of `operator`; `None` if that would break its contract.
fn call<'b>(
    b: &'b Builder,
    operator: &Operator,
    inputs: &[Expr<'b>],
    attributes: &[(&str, Value)],
) -> Option<Vec<Expr<'b>>> {
    // A type that is found out later may be one that the operator does not take.
    inputs.iter().try_for_each(|input| input.fact().element.map(drop))?;
    let attributes = attributes.iter().map(|(name, value)| Attribute::new(name, value));
    // As for a node of the user's, the report is to say which route it takes.
    let node = Node { extras: Some(Box::default()), ..operator.node(inputs, attributes) };
    check_contract(
        &operator.contract,
        &InferredNode::with_operands(&node, inputs.iter().map(|it| it.fact())),
    )
    .ok()?;
    Some(b.node(node, operator.contract.outputs.len()))
}
