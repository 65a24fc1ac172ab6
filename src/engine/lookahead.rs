//! How the model goes on to use a node's results, which may show what a custom node means.
//!
//! Only a bounded stretch of the graph is looked at, so that time stays linear. What lies beyond it
//! is no evidence here, but the checks still find a contradiction there.

use rustc_hash::FxHashMap;
use trtmend_ir::graph::{Declaration, Node, ValueId};
use trtmend_ir::infer::{Demands, Fact, InferredNode};

use super::context::Context;
use super::declarations::Declared;
use super::outcome::{NoPatch, declined};

const MOST_PASSED: usize = 1024;
const MOST_AFFECTED: usize = 48;
/// How many later nodes with several possible results are followed through each of them.
const MOST_FORKS: usize = 3;

/// The results that a later custom node may have. None are listed if no meaning fits its inputs,
/// and the answer is `None` if it is no such node.
pub type Possibilities<'a> = &'a dyn Fn(&InferredNode) -> Option<Vec<Vec<Fact>>>;

impl<'a> Context<'a> {
    /// The nodes soon after this one that read `value`.
    pub fn readers(&self, value: ValueId) -> impl Iterator<Item = &'a Node> + use<'a> {
        let readers = self.upcoming().filter(move |node| node.inputs.contains(&Some(value)));
        readers.take(self.reads_by_nodes(value))
    }

    /// Declines if the model could not work with these `results` for the node. Otherwise counts the
    /// pairs of lengths that would have to be equal by chance.
    pub fn coincidences(
        &self,
        results: Vec<Fact>,
        others: Possibilities,
    ) -> Result<usize, NoPatch> {
        let mut trial = Trial::default();
        for (result, fact) in self.outputs.iter().zip(results) {
            let Some(result) = *result else { continue };
            trial.doubts_file |= self.compare_with_file(result, &fact)? == Declared::Mistaken;
            trial.coincidences += unconfirmed(&fact, &self.b.declared(result));
            trial.affect(result, fact, self);
        }
        trial.run(self, self.upcoming(), others).map_err(|cause| {
            declined(cause, "Export the node as standard operators, or correct the model.")
        })
    }

    /// The rest of this node's graph, as far as `most` nodes.
    pub fn later(&self, most: usize) -> impl Iterator<Item = &'a Node> + Clone + use<'a> {
        self.queue.iter().rev().take(most).map(|(node, _)| node)
    }

    fn upcoming(&self) -> impl Iterator<Item = &'a Node> + Clone + use<'a> {
        self.later(MOST_PASSED)
    }

    fn reads_by_nodes(&self, value: ValueId) -> usize {
        self.uses.count(value).saturating_sub(self.is_model_output(value).into())
    }
}

/// How many lengths the file states that `fact` leaves dynamic. A shape without any dynamic axis may
/// be what a trace happened to see, and counts for nothing.
fn unconfirmed(fact: &Fact, declared: &Declaration) -> usize {
    let stated = declared.shape.as_deref().filter(|it| it.contains(&None)).unwrap_or_default();
    let lengths = fact.shape.as_deref().unwrap_or_default().iter().zip(stated);
    lengths.filter(|(length, stated)| length.known().is_none() && stated.is_some()).count()
}

#[derive(Clone, Default)]
struct Trial {
    /// The facts of later values, and whether each follows from the results on trial.
    facts: FxHashMap<ValueId, (Fact, bool)>,
    /// The reads of such values that are still to come.
    pending: usize,
    affected: usize,
    forks: usize,
    coincidences: usize,
    /// Declarations that follow from a mistaken one prove nothing.
    doubts_file: bool,
}

impl Trial {
    fn run<'n>(
        mut self,
        cx: &Context,
        mut nodes: impl Iterator<Item = &'n Node> + Clone,
        others: Possibilities,
    ) -> Result<usize, String> {
        while self.pending > 0
            && self.affected < MOST_AFFECTED
            && let Some(node) = nodes.next()
        {
            let is_affected = |value: &&ValueId| self.facts.get(value).is_some_and(|it| it.1);
            let reads = node.inputs.iter().flatten().filter(is_affected).count();
            if reads == 0 && (node.inputs.is_empty() || !node.domain.is_empty()) {
                continue;
            }
            let fact =
                |value| self.facts.get(&value).map_or_else(|| cx.fact(value), |it| it.0.clone());
            let node = InferredNode::looking_up(node, fact);
            if reads == 0 {
                // Its facts from the last sweep name their lengths in other symbols.
                let results = node.outputs.iter().zip(cx.b.results_of(&node).unwrap_or_default());
                self.facts.extend(results.filter_map(|(it, fact)| Some(((*it)?, (fact, false)))));
                continue;
            }
            (self.pending, self.affected) = (self.pending.saturating_sub(reads), self.affected + 1);
            let unfit = |cause: &str| format!("the {} after it would fail: {cause}", node.op);
            self.coincidences += Demands::of(&node).met().map_err(|cause| unfit(&cause))?;
            let mut possible =
                others(&node).unwrap_or_else(|| vec![cx.b.results_of(&node).unwrap_or_default()]);
            if possible.len() == 1 {
                self.take(&node, possible.remove(0), cx)?;
            } else if self.forks < MOST_FORKS {
                let follow = |results| {
                    let mut fork = Self { forks: self.forks + 1, ..self.clone() };
                    fork.take(&node, results, cx)?;
                    fork.run(cx, nodes.clone(), others)
                };
                // A result that is `Ok` sorts first.
                let best = possible.into_iter().map(follow).min();
                return best.unwrap_or_else(|| Err(unfit("its inputs would not fit it")));
            }
        }
        Ok(self.coincidences)
    }

    fn take(&mut self, node: &Node, results: Vec<Fact>, cx: &Context) -> Result<(), String> {
        for (result, fact) in node.outputs.iter().zip(results) {
            let Some(result) = *result else { continue };
            let declared = cx.b.declared(result);
            if fact.without_type().refutes(&declared) && !self.doubts_file {
                // Another custom node's declaration is judged when that node's turn comes.
                self.doubts_file = cx.fact(result).is_declared
                    && !node.domain.is_empty()
                    && !cx.is_model_output(result);
                if !self.doubts_file {
                    let op = &node.op;
                    return Err(format!(
                        "the {op} after it would give {fact}, but the file declares {declared}"
                    ));
                }
            }
            self.affect(result, fact, cx);
        }
        Ok(())
    }

    fn affect(&mut self, value: ValueId, fact: Fact, cx: &Context) {
        self.pending += cx.reads_by_nodes(value);
        self.facts.insert(value, (fact, true));
    }
}
