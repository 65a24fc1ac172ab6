//! What `build` asks of a run, once the builder has shown that the target's table is wrong.

use trtmend_ir::graph::{AttributeValue, Element, Node, ValueId};
use trtmend_ir::infer::Facts;
use trtmend_ir::matching::Producers;

use super::rule::{About, Grade, Rule};

/// How many nodes back from its own a pattern reaches.
const DEPTH: usize = 2;

/// To apply a rule wherever a pattern occurs, after the usual rules; or to leave it out there.
#[derive(Clone)]
pub struct Request {
    pub rule: &'static Rule,
    pub pattern: Pattern,
    pub is_omission: bool,
    /// The error that calls for it.
    pub builder_said: String,
}

/// A request, with its position among those of the run.
pub type Numbered<'a> = (usize, &'a Request);

pub static LEFT_OUT: About = About {
    name: "patch-left-out",
    grade: Grade::Exact,
    why: "The builder fails on one of trtmend's own patches, and takes the node as it was.",
    doc: "\
Only `trtmend build` does this, when no spelling helps. It never leaves out a rule that repairs
something that TensorRT would build wrongly.",
};

/// A kind of node. It has no names, lengths or weights, so it holds for each layer of a network.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pattern {
    op: String,
    /// `None` stands for any, here and below.
    attributes: Option<Vec<String>>,
    inputs: Vec<Operand>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Operand {
    element: Option<Element>,
    rank: Option<usize>,
    is_constant: bool,
    producer: Option<Pattern>,
}

impl Pattern {
    pub fn of_operator(op: &str) -> Self {
        Self { op: op.to_owned(), attributes: None, inputs: Vec::new() }
    }

    /// This node, after those that `earlier` knows.
    pub fn of(node: &Node, facts: &Facts, earlier: &dyn Producers) -> Self {
        Self::reaching(DEPTH, node, facts, earlier)
    }

    fn reaching(depth: usize, node: &Node, facts: &Facts, earlier: &dyn Producers) -> Self {
        let operand = |&value: &ValueId| {
            let known = facts.get(value);
            let is_constant = known.constant().is_some();
            let source = earlier.producer(value).filter(|_| depth > 0 && known.content.is_none());
            let producer = source.map(|it| Self::reaching(depth - 1, it, facts, earlier));
            Operand { element: known.element, rank: known.rank(), is_constant, producer }
        };
        let inputs = node.inputs.iter().flatten().map(operand).collect();
        Self { op: node.qualified_op(), attributes: Some(settings(node)), inputs }
    }

    /// The same operators and types, with any attributes and ranks.
    pub fn loosened(&self) -> Self {
        let loosen = |it: &Operand| Operand {
            rank: None,
            producer: it.producer.as_ref().map(Self::loosened),
            ..*it
        };
        Self { inputs: self.inputs.iter().map(loosen).collect(), ..Self::of_operator(&self.op) }
    }

    pub(super) fn matches(&self, node: &Node, facts: &Facts, earlier: &dyn Producers) -> bool {
        let fits = |(wanted, &value): (&Operand, &ValueId)| {
            let (known, source) = (facts.get(value), earlier.producer(value));
            let follows = |it: &Self| source.is_some_and(|node| it.matches(node, facts, earlier));
            wanted.element.is_none_or(|it| known.element == Some(it))
                && wanted.rank.is_none_or(|it| known.rank() == Some(it))
                && wanted.is_constant == known.constant().is_some()
                && wanted.producer.as_ref().is_none_or(follows)
        };
        self.op == node.qualified_op()
            && self.attributes.as_ref().is_none_or(|it| *it == settings(node))
            && self.inputs.iter().zip(node.inputs.iter().flatten()).all(fits)
    }
}

/// The attributes that are neither weights nor subgraphs, in a form that can be compared.
fn settings(node: &Node) -> Vec<String> {
    use AttributeValue::{Graph, Graphs, Tensor};
    let small =
        node.attributes.iter().filter(|it| !matches!(it.value, Graph(_) | Graphs(_) | Tensor(_)));
    small.map(|it| format!("{}={:?}", it.name, it.value)).collect()
}
