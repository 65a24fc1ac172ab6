//! The forms of If and Loop that TensorRT does not have.

use crate::checks::Surroundings;
use crate::graph::{Graph, Node, ValueId};
use crate::infer::Site;
use crate::target::Feature;

pub fn branches_differ_in_rank(site: &Site, scope: &Surroundings) -> bool {
    let is_decided = site.operand(0).is_some_and(|condition| {
        condition.is_stored()
            || condition.int().is_some() && scope.options.target.has(Feature::DecidedIf)
    });
    let Some((then, otherwise)) = site.graph("then_branch").zip(site.graph("else_branch")) else {
        return false;
    };
    let rank = |value: &ValueId| scope.facts.get(*value).rank();
    let mut ranks =
        then.outputs.iter().zip(&otherwise.outputs).filter_map(|(a, b)| rank(a).zip(rank(b)));
    !is_decided && ranks.any(|(then, otherwise)| then != otherwise)
}

pub fn carried_value_changes_shape(site: &Site, scope: &Surroundings) -> bool {
    let Some(body) = site.graph("body") else { return false };
    let shape = |value: &ValueId| scope.facts.get(*value).shape.as_deref().unwrap_or_default();
    body.inputs.iter().skip(2).zip(body.outputs.iter().skip(1)).any(|(carried, next)| {
        shape(carried)
            .iter()
            .zip(shape(next))
            .any(|(a, b)| (b - a).known().is_some_and(|it| it != 0))
    })
}

/// Whether the loop has scan outputs, and a condition that may end it before its trip count.
pub fn may_stop_early(site: &Site, scope: &Surroundings) -> bool {
    let Some(body) = site.graph("body") else { return false };
    let has_scan_outputs = body.outputs.len() >= body.inputs.len();
    let starts = site.operand(1).is_none_or(|condition| condition.int() == Some(1));
    has_scan_outputs && !(starts && always_continues(body, scope))
}

fn always_continues(body: &Graph, scope: &Surroundings) -> bool {
    let Some(&(mut condition)) = body.outputs.first() else { return false };
    let is_copy = |node: &&Node| matches!(node.standard_op(), "Identity" | "Cast");
    while let Some(source) = body
        .nodes
        .iter()
        .find(|node| node.output(0) == Some(condition))
        .filter(is_copy)
        .and_then(|it| it.input(0))
    {
        condition = source;
    }
    body.inputs.get(1) == Some(&condition)
        || scope.facts.get(condition).int().is_some_and(|it| it != 0)
}
