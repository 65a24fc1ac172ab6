//! Finds what the target would reject or build wrongly. A check never changes the model.

mod by_operator;
mod export;
mod fault;
mod likely_mapping;
mod model;
mod operator;
mod origin;
mod restrictions;

pub use by_operator::ByOperator;
pub use export::constant_outputs;
pub use fault::{Fault, Harm, Surroundings};
pub use model::{as_fixed as model_as_fixed, as_read as model_as_read, interface};
pub use origin::{Lineage, Origin};
use rustc_hash::FxHashMap;
use trtmend_ir::graph::{Graph, Model, Node, ValueId, Values};
use trtmend_ir::infer::{Facts, Site};

use crate::Options;
use crate::report::Finding;
use crate::rules::Refusal;

type Find = fn(&Site, &Scope) -> Option<Problem>;

/// The checks on one node. The first that finds something speaks for it.
static NODE_CHECKS: &[(&Check, Find)] = &[
    (&operator::MIXED_OPSETS, operator::mixed_opsets),
    (&operator::UNUSABLE_PLUGIN_NODE, operator::unusable_plugin_node),
    (&export::PYTHON_OPERATOR, export::python_operator),
    (&operator::OTHER_PLUGIN, operator::other_plugin),
    (&operator::UNKNOWN_OPERATOR, operator::unknown),
    (&operator::UNSUPPORTED_OPERATOR, operator::unsupported),
    (&restrictions::SILENTLY_WRONG, restrictions::silently_wrong),
    (&restrictions::UNSUPPORTED_USE, restrictions::unsupported_use),
];

/// Every check.
pub fn all() -> impl Iterator<Item = &'static Check> {
    let of_nodes = NODE_CHECKS.iter().map(|(check, _)| *check);
    of_nodes
        .chain(model::CHECKS.iter().copied())
        .chain([&export::CONSTANT_OUTPUT, &export::FLOAT64])
}

/// What the report, `explain` and the reference say about one kind of finding.
#[derive(Debug)]
pub struct Check {
    pub name: &'static str,
    /// A blocker, as opposed to a warning.
    pub blocks: bool,
    pub doc: &'static str,
}

/// What a check may know beyond its node.
pub struct Scope<'a> {
    model: &'a Model,
    facts: &'a Facts,
    options: &'a Options,
    /// Our operators that the model has a function for.
    fallbacks: &'a [String],
    producers: FxHashMap<ValueId, &'a Node>,
    lineage: Lineage,
}

impl<'a> Scope<'a> {
    pub fn new(
        model: &'a Model,
        facts: &'a Facts,
        options: &'a Options,
        fallbacks: &'a [String],
    ) -> Self {
        let outputs = |node: &'a Node| node.defined().map(move |value| (value, node));
        let producers = model.nodes().into_iter().flat_map(outputs).collect();
        Self { model, facts, options, fallbacks, producers, lineage: Lineage::default() }
    }

    fn with_surroundings<T>(&self, judge: impl FnOnce(&Surroundings) -> T) -> T {
        let producer = |value| self.producers.get(&value).copied();
        let Self { options, facts, lineage, .. } = self;
        let (opset, Graph { inputs, outputs, .. }) = (self.model.opset(), &self.model.graph);
        judge(&Surroundings {
            options,
            opset,
            facts,
            inputs,
            outputs,
            producer: &producer,
            lineage,
        })
    }
}

struct Problem {
    cause: String,
    remedy: String,
}

#[derive(Clone)]
pub struct Found {
    pub finding: Finding,
    pub blocks: bool,
    /// The user's node that it goes back to; `None` if it is about the model as a whole.
    pub origin: Option<ValueId>,
}

pub fn nodes(scope: &Scope, refusals: &FxHashMap<ValueId, Refusal>) -> Vec<Found> {
    let mut found = Vec::new();
    let judge = |node: &Node| {
        let site = Site::new(node, scope.facts);
        let mut problems =
            NODE_CHECKS.iter().filter_map(|(check, find)| Some((check, find(&site, scope)?)));
        let Some((check, mut problem)) = problems.next() else { return };
        if let Some(refusal) = node.defined().next().and_then(|output| refusals.get(&output)) {
            problem.cause =
                format!("{}, and it cannot be rewritten: {}", problem.cause, refusal.cause);
            problem.remedy.clone_from(&refusal.remedy);
        }
        found.push(Found { origin: node.origin, ..check.at(node, &scope.model.values, problem) });
    };
    scope.model.nodes().into_iter().for_each(judge);
    found.extend(export::float64(scope));
    found
}

impl Problem {
    fn new(cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { cause: cause.into(), remedy: remedy.into() }
    }
}

impl Check {
    fn found(&self, Problem { cause, remedy }: Problem) -> Found {
        let finding =
            Finding { check: self.name, node: None, op: None, cause, remedy, fixable: false };
        Found { finding, blocks: self.blocks, origin: None }
    }

    fn at(&self, node: &Node, values: &Values, problem: Problem) -> Found {
        let mut found = self.found(problem);
        found.finding.node = Some(node.label(values).to_owned());
        found.finding.op = Some(node.qualified_op());
        found
    }
}
