//! Writes a Loop, in the one form that TensorRT reads rightly both in a graph and in a function.

use std::array;

use super::{Builder, Expr};
use crate::graph::{Attribute, AttributeValue, Element, Graph, Node};
use crate::infer::Fact;
use crate::onnx::GraphExtras;

impl Builder<'_> {
    /// Runs `step` `trips` times, and gives the last carried values and the collected ones.
    ///
    /// `trips` is an int64 scalar. `step` gets the trip's number, likewise, and the carried values.
    /// It gives the next ones, in the same types and shapes, and values to collect: those are
    /// stacked along a new first axis, and need at least one trip. It may read any earlier value,
    /// but what it computes exists only inside the loop.
    pub fn repeat<'b, const CARRIED: usize, const COLLECTED: usize>(
        &'b self,
        trips: Expr<'b>,
        initial: [Expr<'b>; CARRIED],
        step: impl FnOnce(Expr<'b>, [Expr<'b>; CARRIED]) -> ([Expr<'b>; CARRIED], [Expr<'b>; COLLECTED]),
    ) -> ([Expr<'b>; CARRIED], [Expr<'b>; COLLECTED]) {
        self.require_opset(11);
        let scalar = |element| Fact::new(Some(element), Some(Vec::new()));
        let trip = self.parameter("trip", scalar(Element::Int64));
        let continues = self.parameter("continues", scalar(Element::Bool));
        let carried = initial.map(|it| self.parameter("carried", it.fact().without_content()));

        let outside = self.nodes.borrow().len();
        let (next, collected) = step(trip, carried);
        // Without a condition for the Loop, TensorRT's parser does not define `continues`.
        let always = self.scalar(1).cast(Element::Bool);
        // A graph's outputs must be distinct, and its own.
        let outputs = [&[always], &next[..], &collected].concat();
        let body = Graph {
            inputs: [trip, continues].iter().chain(&carried).map(|it| it.id).collect(),
            outputs: outputs.into_iter().map(|it| self.identity(it).id).collect(),
            nodes: self.take_all_but_constants(outside),
            extras: GraphExtras::of_loop_body().into(),
            ..Graph::default()
        };

        let node = Node {
            op: "Loop".to_owned(),
            opset: self.opset(),
            inputs: [Some(trips.id), None]
                .into_iter()
                .chain(initial.map(|it| Some(it.id)))
                .collect(),
            attributes: vec![Attribute::new("body", AttributeValue::Graph(body.into()))],
            ..Node::default()
        };
        let results = self.node(node, CARRIED + COLLECTED);
        // TensorRT cannot nest a later loop's body that reads one of these directly.
        let result = |position: usize| self.identity(results[position]);
        (array::from_fn(result), array::from_fn(|position| result(CARRIED + position)))
    }

    fn parameter(&self, name: &str, fact: Fact) -> Expr<'_> {
        let id = self.new_value(self.numbered(name));
        self.facts.borrow_mut().set(id, fact);
        self.value(id)
    }

    fn identity<'b>(&'b self, value: Expr<'b>) -> Expr<'b> {
        self.op("Identity", &[value], [])
    }

    /// Constants stay outside the loop, where later nodes may share them.
    fn take_all_but_constants(&self, first: usize) -> Vec<Node> {
        self.nodes.borrow_mut().extract_if(first.., |node| node.op != "Constant").collect()
    }
}
