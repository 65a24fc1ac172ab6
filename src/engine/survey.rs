//! Judges a model with the checks. Nothing here changes it.

use rustc_hash::FxHashMap;
use trtmend_ir::builder::Builder;
use trtmend_ir::graph::{Model, Node, ValueId, Values};
use trtmend_ir::infer::{Facts, InferredNode};
use trtmend_ir::matching::Producers;

use super::check::{Check, Judge};
use super::context::{Context, Interface, Lineage};
use super::finding::Finding;
use super::library::Library;
use super::uses::Uses;
use crate::options::Options;

/// The findings of the checks on the whole model that `judge` answers for.
pub fn whole(checks: &[&Check], judge: impl Fn(&Judge) -> Option<Vec<Finding>>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for check in checks {
        findings.extend(judge(&check.judge).into_iter().flatten().map(|it| check.sign(it)));
    }
    findings
}

pub struct Survey<'a> {
    pub checks: &'a [&'a Check],
    pub options: &'a Options,
    /// Our operators that have a function.
    pub fallbacks: &'a [String],
    /// Why a rule left a node as it is, by the node's first output.
    pub refusals: &'a FxHashMap<ValueId, Finding>,
}

impl Survey<'_> {
    /// Judges a model whose values are all inferred.
    pub fn run(&self, model: &mut Model, facts: &mut Facts) -> Vec<Finding> {
        let mut findings = self.nodes(model, facts);
        findings.extend(whole(self.checks, |judge| match judge {
            Judge::Inferred(find) => Some(find(model, facts, self.options)),
            _ => None,
        }));
        findings
    }

    fn nodes(&self, model: &mut Model, facts: &mut Facts) -> Vec<Finding> {
        let mut values = std::mem::take(&mut model.values);
        let (nodes, interface, lineage) =
            (model.nodes(), Interface::of(&model.graph), Lineage::default());
        let functions = Library::new(&model.functions);
        let uses = Uses::of(model.graphs());
        let producers = AllProducers::of(&nodes, &values);
        let mut findings = Vec::new();
        // How many of the next nodes an If encloses. A node's subgraphs come right after it.
        let mut in_branch: usize = 0;
        for node in nodes {
            let is_in_branch = in_branch > 0;
            in_branch = match node.standard_op() {
                "If" if !is_in_branch => node.subgraphs().map(|it| it.node_count()).sum(),
                _ => in_branch.saturating_sub(1),
            };
            let inferred = InferredNode::new(node, facts);
            let (finding, _) = Builder::run(&mut values, facts, model.opset(), node, |b| {
                self.first_finding(&Context {
                    shared: &Default::default(),
                    defers_inlining: false,
                    node: &inferred,
                    b,
                    options: self.options,
                    functions: &functions,
                    fallbacks: self.fallbacks,
                    is_in_branch,
                    spared: self.refusal(node).and_then(|it| it.restriction),
                    uses: &uses,
                    earlier: &producers,
                    queue: &[],
                    interface: &interface,
                    lineage: &lineage,
                })
            });
            findings
                .extend(finding.map(|it| Finding { origin: node.origin, ..it.at(node, &values) }));
        }
        model.values = values;
        findings
    }

    fn refusal(&self, node: &Node) -> Option<&Finding> {
        self.refusals.get(&node.defined().next()?)
    }

    fn first_finding(&self, cx: &Context) -> Option<Finding> {
        let mut findings = self.checks.iter().filter_map(|check| match check.judge {
            Judge::Node(find) => Some(check.sign(find(cx)?)),
            _ => None,
        });
        let mut finding = findings.next()?;
        // It speaks for the others too, of which one may say that the engine would be wrong.
        finding.predicts_rejection &= findings.all(|it| it.predicts_rejection || !it.blocks);
        if let Some(refusal) = self.refusal(cx) {
            finding.cause += &format!(", and it cannot be rewritten: {}", refusal.cause);
            finding.remedy.clone_from(&refusal.remedy);
        }
        Some(finding)
    }
}

/// By the index of the value.
pub struct AllProducers<'a>(Vec<Option<&'a Node>>);

impl<'a> AllProducers<'a> {
    pub fn of(nodes: &[&'a Node], values: &Values) -> Self {
        let mut producers = vec![None; values.count()];
        for &node in nodes {
            node.defined().for_each(|value| producers[value.index()] = Some(node));
        }
        Self(producers)
    }
}

impl Producers for AllProducers<'_> {
    fn producer(&self, value: ValueId) -> Option<&Node> {
        *self.0.get(value.index())?
    }
}
