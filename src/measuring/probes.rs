//! The further inputs and outputs with which a model is measured.
//!
//! The least error can swap two boxes or two neighbours, after which no two results are alike. So a trial
//! is handed the decisions of the float32 model, and what those were made from is compared too.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use trtmend_ir::graph::{Declaration, Element, Model, Node, ValueId};
use trtmend_ir::infer::{Dim, Facts};

use crate::precision::plan::Plan;

pub struct Probes {
    /// The floats that go into decisions.
    watched: Vec<ValueId>,
    /// The results of decisions.
    pub frozen: Vec<ValueId>,
    /// The values that would be narrow, each with the labels of the nodes that it makes so.
    pub ranged: BTreeMap<ValueId, Vec<String>>,
}

impl Probes {
    pub fn of(model: &Model, facts: &Facts, plan: &Plan) -> Self {
        let mut probes = Self { watched: Vec::new(), frozen: Vec::new(), ranged: BTreeMap::new() };
        let is_float = |it: &ValueId| facts.get(*it).element == Some(Element::Float);
        let mut rounded = FxHashSet::default();
        for node in &model.graph.nodes {
            let (mut reads, mut is_narrow) = (Vec::new(), false);
            node.for_each_read(|it| reads.extend(rounded.contains(&it).then_some(it)));
            node.walk(&mut |inner| {
                is_narrow |= inner.defined().any(|it| plan.narrow.contains_key(&it))
            });
            if let Some(positions) = node.defined().next().and_then(|it| plan.narrow.get(&it)) {
                let ends = positions
                    .iter()
                    .filter_map(|&it| node.input(it))
                    .chain(node.defined().filter(is_float));
                for end in ends.filter(|&it| facts.get(it).constant().is_none()) {
                    probes
                        .ranged
                        .entry(end)
                        .or_default()
                        .push(node.label(&model.values).to_owned());
                }
            }
            if !is_narrow && reads.is_empty()
                || matches!(node.standard_op(), "IsInf" | "IsNaN" | "Shape" | "Size")
            {
                continue;
            }
            let is_rounding = matches!(node.standard_op(), "Ceil" | "Floor" | "Round" | "Sign");
            let is_decision = |it: &ValueId| {
                let fact = facts.get(*it);
                fact.rank().is_some()
                    && fact.element.is_some_and(|it| is_rounding || it.integer_range().is_some())
            };
            let (decisions, others): (Vec<_>, Vec<_>) = node.defined().partition(is_decision);
            probes
                .watched
                .extend(reads.into_iter().filter(|it| !decisions.is_empty() && is_float(it)));
            probes.frozen.extend(decisions);
            rounded.extend(others);
        }
        probes.watched.sort_unstable();
        probes.watched.dedup();
        probes
    }

    /// The model, which also gives what is watched.
    pub fn trial(&self, model: &Model, facts: &Facts) -> Model {
        let mut model = model.clone();
        self.watched.iter().for_each(|&it| expose(&mut model, facts, it, &["Identity"]));
        model
    }

    /// The same, which then gives the decisions and the largest size of each narrow value.
    pub fn reference(&self, model: &Model, facts: &Facts) -> Model {
        let mut model = self.trial(model, facts);
        self.frozen.iter().for_each(|&it| expose(&mut model, facts, it, &["Identity"]));
        self.ranged.keys().for_each(|&it| expose(&mut model, facts, it, &["Abs", "ReduceMax"]));
        model
    }

    /// Makes the decisions further inputs.
    pub fn freeze(&self, model: &mut Model, facts: &Facts) {
        let frozen: FxHashSet<_> = self.frozen.iter().copied().collect();
        let outputs = model.graph.nodes.iter_mut().flat_map(|it| it.outputs.iter_mut().flatten());
        outputs
            .filter(|it| frozen.contains(it))
            .for_each(|it| *it = model.values.add("unused".to_owned()));
        for (&value, fact) in self.frozen.iter().map(|it| (it, facts.get(*it))) {
            let lengths = fact.shape.as_deref().unwrap_or_default().iter().enumerate();
            let lengths = lengths.map(|(axis, it)| {
                it.known().ok_or_else(|| format!("frozen{}_{axis}", value.index()))
            });
            let shape = fact.shape.as_ref().map(|it| it.iter().map(Dim::known).collect());
            model.values.declare(value, Declaration { element: fact.element, shape });
            model.graph.add_input(value, fact.element.unwrap_or(Element::Float), lengths);
        }
    }
}

fn expose(model: &mut Model, facts: &Facts, value: ValueId, ops: &[&str]) {
    let result = ops.iter().fold(value, |input, op| {
        let output = model.values.add("probe".to_owned());
        model.graph.nodes.push(Node::standard(op, model.opset(), &[input], output));
        output
    });
    model.graph.add_output(result, facts.get(value).element.unwrap_or(Element::Float), None);
}
