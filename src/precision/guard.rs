//! Keeps a weakly typed builder from rounding the coordinates that go into a plugin.

use rustc_hash::FxHashSet;
use trtmend_contract::FLOAT32_INPUTS;
use trtmend_ir::graph::{Element, Model, Node};
use trtmend_ir::infer::Facts;

use super::flow::{Flow, read_values};
use crate::options::Options;

/// Says whether that changed a node of the user's. Only what a layer has computed counts as features,
/// since GroupPoints gathers coordinates as well.
pub fn guard_plugins(model: &mut Model, facts: &Facts, options: &Options) -> bool {
    let is_plugin =
        |node: &Node| options.catalog.operator_of(node).filter(|_| node.names_a_plugin());
    if !model.nodes().into_iter().any(|it| is_plugin(it).is_some()) {
        return false;
    }
    let flow = Flow::of(model, facts, &options.catalog);
    let (needs, mut learned) = (flow.needs(), FxHashSet::default());
    for &node in &flow.nodes {
        if flow.is_layer(node) || read_values(node).any(|it| learned.contains(&it)) {
            learned.extend(node.defined().filter(|&it| flow.is_float(it)));
        }
    }

    let mut has_changed = false;
    model.graph.walk_mut(&mut |node| {
        let Some(operator) = is_plugin(node) else { return };
        let carries_features = node.defined().all(|it| !needs.contains_key(&it));
        let inputs = (0..i32::BITS - 1).zip(node.inputs.iter().zip(operator.contract.inputs));
        let guarded = inputs.filter(|(_, (value, declared))| {
            let is_features = |it| {
                declared.may_narrow
                    && carries_features
                    && (learned.contains(&it) || facts.get(it).constant().is_some())
            };
            value
                .is_some_and(|it| facts.get(it).element == Some(Element::Float) && !is_features(it))
                && declared.elements.contains(&trtmend_contract::Element::Float16)
        });
        let bits: i64 = guarded.map(|it| 1 << it.0).sum();
        if node.int(FLOAT32_INPUTS).unwrap_or(0) != bits {
            has_changed |= node.extras.is_some();
            node.set_attribute(FLOAT32_INPUTS, bits);
        }
    });
    has_changed
}
