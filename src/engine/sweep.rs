//! One pass over a graph, in order, in time proportional to its size.
//!
//! Each node is inferred and then offered to the rules. A patch's nodes take its place in the queue
//! and are treated the same way, so later nodes see the facts of the patched graph.

use std::mem::take;

use rustc_hash::{FxHashMap, FxHashSet};
use trtmend_ir::builder::{Builder, Written};
use trtmend_ir::error::{Error, Result};
use trtmend_ir::graph::{Graph, Node, PLUGIN_NAMESPACE, ValueId, Values};
use trtmend_ir::infer::{Facts, InferredNode, NEWEST_OPSET};
use trtmend_ir::limit;
use trtmend_ir::target::is_standard_operator;

use super::by_operator::ByOperator;
use super::context::{Context, Interface, Lineage, Shared};
use super::finding::Finding;
use super::journal::Journal;
use super::library::Library;
use super::outcome::{NoPatch, mine_if};
use super::passed::PassedNodes;
use super::request::{LEFT_OUT, Numbered, Request};
use super::restriction::Restriction;
use super::rule::{Phase, Rule};
use super::uses::Uses;
use super::verify::{Verified, apply_verified};
use crate::options::Options;

/// How often a patch's nodes may be patched in turn. Only rules that undo each other get near it.
const MOST_GENERATIONS: usize = 256;

/// A verified patch, or why the rule declines.
type Answer = std::result::Result<Verified, Box<Finding>>;

/// Which nodes a rule is offered.
#[derive(Clone, Copy)]
pub enum Offer<'a> {
    /// Those that the target has a restriction on, and the nodes of each patch in turn.
    WhereNeeded,
    /// Those that any release has a restriction on. A patch's nodes may be such nodes again, so
    /// they are passed by. A request narrows them to its pattern.
    OnceAnyway(Option<Numbered<'a>>),
}

impl Offer<'_> {
    pub fn is_request(self) -> bool {
        matches!(self, Self::OnceAnyway(_))
    }
}

/// Why the user keeps a rule from running.
enum Withheld {
    Disabled,
    StoppedAfter(usize),
}

impl Withheld {
    fn of(rule: &Rule, disabled: &[&Rule], options: &Options, patches: usize) -> Option<Self> {
        if disabled.iter().any(|it| it.about.name == rule.about.name) {
            return Some(Self::Disabled);
        }
        let last = options.stop_after.filter(|&last| patches >= last)?;
        (rule.phase != Phase::Complete || last == 0).then_some(Self::StoppedAfter(last))
    }

    fn refusal(self, rule: &Rule, restriction: &Restriction) -> NoPatch {
        let name = rule.about.name;
        let (cause, flag) = match self {
            Self::Disabled => {
                (format!("the rule `{name}` is disabled"), format!("--disable {name}"))
            }
            Self::StoppedAfter(last) => {
                (format!("the run stopped after patch {last}"), "--stop-after".to_owned())
            }
        };
        let refusal = Finding::new(cause, format!("Leave out `{flag}`."));
        NoPatch::Declined(Box::new(Finding { restriction: Some(restriction.name), ..refusal }))
    }
}

pub(super) struct Sweep<'a> {
    pub rules: &'a ByOperator<&'static Rule>,
    pub offer: Offer<'a>,
    pub requests: &'a [Request],
    pub disabled: &'a [&'static Rule],
    pub options: &'a Options,
    pub functions: &'a Library<'a>,
    pub interface: Interface,
    pub values: &'a mut Values,
    pub facts: &'a mut Facts,
    pub journal: &'a mut Journal,
    /// The model's opset: the highest that any node is written at.
    pub opset: i64,
    pub changed: bool,
    pub is_in_branch: bool,
    pub uses: Uses,
    pub passed: PassedNodes,
    pub lineage: Lineage,
    pub shared: Shared,
    pub defers_inlining: bool,
    /// Values whose readers, as they come up, are pointed at another.
    pub aliases: FxHashMap<ValueId, ValueId>,
}

impl<'a> Sweep<'a> {
    pub fn run(&mut self, graph: &mut Graph) -> Result<()> {
        self.uses.add_graph(graph);
        self.graph(graph, 0)
    }

    fn graph(&mut self, graph: &mut Graph, depth: usize) -> Result<()> {
        if depth > limit::DEEPEST_SUBGRAPH {
            return Err(limit::nested_too_deep());
        }
        self.facts.declare_initializers(graph);
        let named: FxHashSet<_> = graph.outputs.iter().chain(&graph.pinned).copied().collect();
        let mut queue: Vec<_> =
            take(&mut graph.nodes).into_iter().rev().map(|node| (node, 0)).collect();
        let enclosing = self.passed.count();
        while let Some((mut node, generation)) = queue.pop() {
            if generation > MOST_GENERATIONS {
                let origin = node.origin.map_or("", |value| &self.values[value].name);
                return Err(Error::Internal(format!(
                    "the rules do not settle on the node that computes {origin:?}"
                )));
            }
            self.resolve_aliases(&mut node);
            self.facts.infer_node(&node, self.values);

            let is_offered = generation == 0 || !self.offer.is_request();
            if is_offered && let Some((outputs, nodes)) = self.first_patch(&node, &queue) {
                let nodes = self.join(&node, &outputs, nodes, &named);
                queue.extend(nodes.into_iter().rev().map(|node| (node, generation + 1)));
                self.changed = true;
                continue;
            }
            let was_in_branch = self.is_in_branch;
            self.is_in_branch |= node.standard_op() == "If";
            node.subgraphs_mut().try_for_each(|subgraph| self.graph(subgraph, depth + 1))?;
            self.is_in_branch = was_in_branch;
            self.passed.push(node);
        }
        graph.nodes = self.passed.take_after(enclosing);
        Ok(())
    }

    fn resolve_aliases(&self, node: &mut Node) {
        node.walk_mut(&mut |node| {
            for input in node.inputs.iter_mut().flatten() {
                while let Some(&alias) = self.aliases.get(input) {
                    *input = alias;
                }
            }
        });
    }

    /// The replacement for each output, and the nodes that compute them.
    fn first_patch(
        &mut self,
        node: &Node,
        queue: &[(Node, usize)],
    ) -> Option<(Vec<Option<ValueId>>, Vec<Node>)> {
        let first_output = node.defined().next().filter(|_| !node.has_references())?;
        // At an unknown opset nothing is inferred, so a rule cannot tell that its work is done.
        let is_standard = || node.domain.is_empty() && is_standard_operator(&node.op);
        if self.opset > NEWEST_OPSET
            && (node.extras.is_none() || node.opset > NEWEST_OPSET && is_standard())
        {
            return None;
        }
        let request = if let Offer::OnceAnyway(request) = self.offer { request } else { None };
        if request.is_some_and(|(_, it)| !self.concerns(it, node)) {
            return None;
        }
        let is_theirs = self.is_anothers_plugin(node);
        let inferred = InferredNode::new(node, self.facts);
        let rules = self.rules.get(&node.op).iter().copied();
        let mut rules = rules.filter(|it| !is_theirs || it.phase == Phase::Inline);
        while let (Some((rule, outcome)), written) = self.next_answer(&inferred, queue, &mut rules)
        {
            match outcome {
                Ok(_) if let Some(omission) = self.omission(rule, node) => {
                    let what = format!("was not rewritten by {}", rule.about.name);
                    self.journal.grant(&LEFT_OUT, omission, node, self.values, what);
                }
                Ok((patch, interpreted)) => {
                    self.journal.interpreted.extend(interpreted);
                    self.journal.refusals.remove(&first_output);
                    self.journal.patch(rule, request, node, self.values, &patch);
                    self.opset = written.opset;
                    patch.superseded.into_iter().for_each(|[old, new]| self.alias(old, new));
                    return Some((patch.outputs, written.nodes));
                }
                Err(refusal) => {
                    self.journal.refusals.insert(first_output, *refusal);
                }
            }
        }
        None
    }

    /// The first of `rules` that patches the node or declines to, and what it has written.
    fn next_answer(
        &mut self,
        node: &InferredNode,
        queue: &[(Node, usize)],
        rules: &mut impl Iterator<Item = &'static Rule>,
    ) -> (Option<(&'static Rule, Answer)>, Written) {
        let (offer, opset, patches) = (self.offer, self.opset, self.journal.patches);
        Builder::run(self.values, self.facts, opset, node.node, |b| {
            b.aim_at(self.options.target);
            let cx = Context {
                node,
                b,
                options: self.options,
                functions: self.functions,
                fallbacks: &[],
                spared: None,
                is_in_branch: self.is_in_branch,
                uses: &self.uses,
                earlier: &self.passed,
                queue,
                interface: &self.interface,
                lineage: &self.lineage,
                shared: &self.shared,
                defers_inlining: self.defers_inlining,
            };
            rules.find_map(|rule| {
                node.forget_reads();
                b.start_over(opset);
                let called_for = || {
                    rule.repairs.iter().find(|it| match offer {
                        Offer::WhereNeeded => it.is_in(&cx),
                        Offer::OnceAnyway(_) => it.describes(&cx),
                    })
                };
                let outcome = match Withheld::of(rule, self.disabled, self.options, patches) {
                    Some(why) => {
                        Err(called_for().map_or(NoPatch::NotMine, |it| why.refusal(rule, it)))
                    }
                    None => {
                        mine_if(rule.sees_every_node(offer.is_request()) || called_for().is_some())
                            .and_then(|()| apply_verified(rule, &cx))
                    }
                };
                match outcome {
                    Ok(patch) => Some((rule, Ok(patch))),
                    Err(NoPatch::Declined(refusal)) => Some((rule, Err(refusal))),
                    Err(NoPatch::NotMine) => None,
                }
            })
        })
    }

    fn concerns(&self, request: &Request, node: &Node) -> bool {
        request.pattern.matches(node, self.facts, &self.passed)
    }

    fn omission(&self, rule: &Rule, node: &Node) -> Option<Numbered<'a>> {
        let forbids = |it: &Request| it.is_omission && it.rule.about.name == rule.about.name;
        self.requests.iter().enumerate().find(|(_, it)| forbids(it) && self.concerns(it, node))
    }

    /// Whether the node names a plugin in someone else's namespace, whatever it is called there.
    fn is_anothers_plugin(&self, node: &Node) -> bool {
        node.text(PLUGIN_NAMESPACE).is_some_and(|namespace| !namespace.is_empty())
            && !is_standard_operator(node.standard_op())
            && self.options.catalog.operator_of(node).is_none()
            && self.options.mapping(node).is_none()
    }

    /// Connects a patch's nodes to the readers of `replaced`. `named` values must stay defined.
    fn join(
        &mut self,
        replaced: &Node,
        outputs: &[Option<ValueId>],
        mut nodes: Vec<Node>,
        named: &FxHashSet<ValueId>,
    ) -> Vec<Node> {
        self.uses.remove(replaced);
        nodes.iter().for_each(|node| self.uses.add(node));
        let mut slots = FxHashMap::default();
        for (position, node) in nodes.iter().enumerate() {
            slots.extend((0..).zip(&node.outputs).map(|(slot, &value)| (value, (position, slot))));
        }
        for (old, new) in
            replaced.outputs.iter().zip(outputs).filter_map(|(old, new)| old.zip(*new))
        {
            if let Some((position, slot)) = slots.remove(&Some(new)) {
                // The old value keeps its name and its declared type.
                nodes[position].outputs[slot] = Some(old);
                self.alias(new, old);
            } else if named.contains(&old) {
                let copy = Node {
                    origin: replaced.origin,
                    ..Node::standard("Identity", self.opset, &[new], old)
                };
                self.uses.add(&copy);
                nodes.push(copy);
            } else {
                self.alias(old, new);
            }
        }
        nodes
    }

    fn alias(&mut self, from: ValueId, to: ValueId) {
        self.aliases.insert(from, to);
        self.uses.transfer(from, to);
    }
}
