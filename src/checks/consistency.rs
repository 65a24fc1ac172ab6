//! Types and shapes that contradict each other, so that the model has no meaning.

use rustc_hash::FxHashSet;
use trtmend_ir::graph::{Declaration, Graph, Model, Node, ValueId};
use trtmend_ir::infer::{Demands, Fact, Facts, InferredNode, type_conflict};
use trtmend_ir::target::is_standard_operator;

use crate::engine::{Check, Declared, Finding, Interpreted, Judge};
use crate::options::Options;

pub static BROKEN_GRAPH: Check = Check {
    name: "broken-graph",
    blocks: true,
    doc: "\
A node whose inputs have types, ranks or static lengths that its operator cannot take, or an output
that is declared with another type or rank than it has. Such a model usually comes from an edit after
the export. What depends on a dynamic length, or on a custom node that stays, is not judged.",
    judge: Judge::Inferred(broken_graph),
};

const REPAIR: &str = "Export the model again, or undo the edit that broke it. \
                      `onnx.checker.check_model(model, full_check=True)` may say more.";

const DECIDE: &str = "If the branch never runs, export with static lengths or give `--min-shapes` and \
                      `--max-shapes` that decide the If.";

fn broken_graph(model: &Model, facts: &Facts, _: &Options) -> Vec<Finding> {
    let mut audit =
        Audit { model, facts, doubted: FxHashSet::default(), branches: 0, findings: Vec::new() };
    audit.graph(&model.graph);
    for &output in model.graph.outputs.iter().filter(|it| !audit.doubted.contains(it)) {
        let (fact, declared) = (facts.get(output), &model.values[output].declared);
        let shape = declared.shape.as_ref().map(|lengths| vec![None; lengths.len()]);
        if fact.refutes(&Declaration { element: declared.element, shape }) {
            let finding = Finding::new(
                format!("this output is {fact}, but is declared as {declared}"),
                "Declare it as it is, or convert it with a Cast or a Reshape.",
            );
            audit.findings.push(finding.at_tensor(output, &model.values));
        }
    }
    audit.findings
}

struct Audit<'a> {
    model: &'a Model,
    facts: &'a Facts,
    /// Values whose facts follow from a custom node's declaration, or from a broken node.
    doubted: FxHashSet<ValueId>,
    /// How many Ifs with an unknown condition enclose the graph being judged.
    branches: usize,
    findings: Vec<Finding>,
}

impl Audit<'_> {
    fn graph(&mut self, graph: &Graph) {
        for node in &graph.nodes {
            let is_custom = !is_standard_operator(node.standard_op())
                && node.defined().any(|it| self.facts.get(it).is_declared);
            let mut is_doubted = is_custom;
            if !self.doubted.is_empty() {
                node.for_each_read(|value| is_doubted |= self.doubted.contains(&value));
            }
            if !is_doubted && let Some(cause) = self.fault(node) {
                // The model is valid as long as that branch is not taken, but TensorRT builds both.
                let finding = match self.branches {
                    0 => Finding::new(cause, REPAIR),
                    _ => Finding::new(format!("in this branch of an If, {cause}"), DECIDE)
                        .rejection(),
                };
                let finding = finding.at(node, &self.model.values);
                self.findings.push(Finding { origin: node.origin, ..finding });
                is_doubted = true;
            }
            if is_doubted {
                self.doubted.extend(node.defined());
            } else {
                self.subgraphs(node);
            }
        }
    }

    /// A branch that never runs may well be broken: TorchScript guards a Squeeze with an If.
    fn subgraphs(&mut self, node: &Node) {
        let condition = node.input(0).filter(|_| node.standard_op() == "If");
        match condition.and_then(|it| self.facts.get(it).int()) {
            Some(0) => node.graph("else_branch").into_iter().for_each(|it| self.graph(it)),
            Some(_) => node.graph("then_branch").into_iter().for_each(|it| self.graph(it)),
            None => {
                self.branches += usize::from(condition.is_some());
                node.subgraphs().for_each(|it| self.graph(it));
                self.branches -= usize::from(condition.is_some());
            }
        }
        if node.subgraphs().flat_map(|it| &it.outputs).any(|it| self.doubted.contains(it)) {
            self.doubted.extend(node.defined());
        }
    }

    fn fault(&self, node: &Node) -> Option<String> {
        let inferred = InferredNode::new(node, self.facts);
        let fault = type_conflict(&inferred).or_else(|| Demands::of(&inferred).met().err());
        fault.or_else(|| self.branches_differ(node))
    }

    fn branches_differ(&self, node: &Node) -> Option<String> {
        let (then, otherwise) = (node.graph("then_branch")?, node.graph("else_branch")?);
        then.outputs.iter().zip(&otherwise.outputs).find_map(|(&then, &otherwise)| {
            let stated = |value| Some(self.facts.get(value)).filter(|it| !it.is_declared)?.element;
            let (then, otherwise) = (stated(then)?, stated(otherwise)?);
            (then != otherwise)
                .then(|| format!("one branch gives {then}, and the other {otherwise}"))
        })
    }
}

pub static MISREAD_NODE: Check = Check {
    name: "misread-node",
    blocks: true,
    doc: "\
A custom node was replaced, and a later tensor now has another shape than the file declares for it.
So the node probably follows another convention than the one that was taken.",
    judge: Judge::Interpreted(misread_nodes),
};

fn misread_nodes(model: &Model, facts: &Facts, interpreted: &Interpreted) -> Vec<Finding> {
    // What follows from a custom node, and what follows from a declaration that is known to be wrong.
    let (mut bound, mut excused) = (FxHashSet::default(), FxHashSet::default());
    let mut findings = Vec::new();
    model.graph.walk(&mut |node| {
        let (mut is_bound, mut is_excused) = (false, false);
        for value in node.inputs.iter().flatten() {
            is_bound |= bound.contains(value);
            is_excused |= excused.contains(value);
        }
        for value in node.defined() {
            let (fact, declared): (&Fact, _) = (facts.get(value), &model.values[value].declared);
            let own = interpreted.get(&value);
            let is_refuted = fact.without_type().refutes(declared);
            if is_refuted && is_bound && !is_excused && own.is_none() {
                let finding = Finding::new(
                    format!("after a custom node was replaced, this is {fact}, but is declared as {declared}"),
                    "If the declaration is wrong, correct or remove it. Otherwise say with `--map` \
                     which convention the custom node before it follows.",
                );
                findings.push(finding.at_tensor(value, &model.values));
            }
            bound.extend((is_bound || own.is_some()).then_some(value));
            excused.extend((is_excused || is_refuted || own == Some(&Declared::Mistaken)).then_some(value));
        }
    });
    findings
}
