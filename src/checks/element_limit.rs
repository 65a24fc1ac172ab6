//! Tensors with more elements than the target allows.

use rustc_hash::FxHashSet;
use trtmend_ir::graph::{Model, ValueId};
use trtmend_ir::infer::{Dim, Fact, Facts};

use crate::engine::{Check, Finding, Judge};
use crate::options::Options;

pub static TOO_MANY_ELEMENTS: Check = Check {
    name: "too-many-elements",
    blocks: true,
    doc: "A tensor has more elements than the target allows, with every input at its `--max-shapes`: \
          2^31 - 1 before trt10.11, and 2^40 from then on and in TensorRT-RTX. A length that depends \
          on the data is not counted.",
    judge: Judge::Inferred(too_many_elements),
};

fn too_many_elements(model: &Model, facts: &Facts, options: &Options) -> Vec<Finding> {
    let largest = (!options.max_shapes.is_empty()).then(|| at_largest(model, options));
    let (facts, target) = (largest.as_ref().unwrap_or(facts), options.target);
    let too_large = |value: ValueId| {
        let shape = facts.get(value).shape.as_deref()?;
        let times =
            |count: u128, it: &Dim| Some(count.saturating_mul(it.known()?.try_into().ok()?));
        let count = shape.iter().try_fold(1, times)?;
        (count > target.most_elements().into()).then_some((value, count))
    };
    // Only the first of a row of such nodes is named.
    let mut named = FxHashSet::default();
    let mut findings = Vec::new();
    for node in model.nodes() {
        let follows = node.inputs.iter().flatten().any(|input| named.contains(input));
        let tensors = node.inputs.iter().flatten().copied().chain(node.defined());
        let found: Vec<_> = tensors.filter_map(too_large).collect();
        named.extend(found.iter().map(|(value, _)| *value));
        if let Some(&(value, count)) = found.first().filter(|_| !follows) {
            let cause = format!(
                "its tensor {} has {count} elements{}, and {target} allows {}",
                facts.get(value),
                if largest.is_some() { " at --max-shapes" } else { "" },
                target.most_elements(),
            );
            let finding = Finding::new(cause, "Use smaller shapes, or work on a part at a time.");
            findings.push(Finding { origin: node.origin, ..finding.at(node, &model.values) });
        }
    }
    findings
}

/// Bounds on lengths are lost in a division, so the model is inferred anew with static inputs.
fn at_largest(model: &Model, options: &Options) -> Facts {
    let mut facts = Facts::new(options.catalog.contracts());
    facts.declare_inputs(&model.graph, &model.values, |input, axis| options.bounds(input, axis));
    for &input in &model.graph.inputs {
        if let Some(shape) = options.max_shapes.get(&model.values[input].name) {
            let shape = shape.iter().copied().map(Dim::from).collect();
            facts.set(input, Fact::new(facts.get(input).element, Some(shape)));
        }
    }
    facts.infer_graph(&model.graph, &model.values);
    facts
}
