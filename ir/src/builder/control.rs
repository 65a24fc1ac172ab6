//! Writes Loops and Ifs, in the forms that TensorRT reads rightly both in a graph and in a function.

use std::array;
use std::mem::take;

use rustc_hash::FxHashMap;

use super::{Builder, Expr};
use crate::graph::{Attribute, AttributeValue, Element, Graph, GraphExtras, Node};
use crate::infer::Fact;

/// What one iteration gives.
pub struct Trip<'b> {
    /// Whether there is another; `None` for always. It counts only if the loop has a condition.
    pub continues: Option<Expr<'b>>,
    /// The carried values, in the types and shapes that they had.
    pub next: Vec<Expr<'b>>,
    /// Values to stack along a new first axis.
    pub collected: Vec<Expr<'b>>,
}

impl Builder<'_> {
    /// Runs `step` `trips` times, and gives the last carried values and the collected ones.
    ///
    /// `trips` is an int64 scalar, and at least 1 if anything is collected. `step` gets the trip's
    /// number, likewise, and the carried values. It may read any earlier value, but what it
    /// computes exists only inside the loop.
    pub fn repeat<'b, const CARRIED: usize, const COLLECTED: usize>(
        &'b self,
        trips: Expr<'b>,
        initial: [Expr<'b>; CARRIED],
        step: impl FnOnce(Expr<'b>, [Expr<'b>; CARRIED]) -> ([Expr<'b>; CARRIED], [Expr<'b>; COLLECTED]),
    ) -> ([Expr<'b>; CARRIED], [Expr<'b>; COLLECTED]) {
        let results = self.iterate(Some(trips), None, &initial, |trip, carried| {
            let (next, collected) = step(trip, array::from_fn(|position| carried[position]));
            Trip { continues: None, next: next.into(), collected: collected.into() }
        });
        (array::from_fn(|it| results[it]), array::from_fn(|it| results[CARRIED + it]))
    }

    /// [`Self::repeat`] with any number of values, and a condition for the first trip.
    pub fn iterate<'b>(
        &'b self,
        trips: Option<Expr<'b>>,
        starts: Option<Expr<'b>>,
        initial: &[Expr<'b>],
        step: impl FnOnce(Expr<'b>, &[Expr<'b>]) -> Trip<'b>,
    ) -> Vec<Expr<'b>> {
        self.require_opset(11);
        let scalar = |element| Fact::new(Some(element), Some(Vec::new()));
        let mut inputs = vec![
            self.parameter("trip", scalar(Element::Int64)),
            self.parameter("continues", scalar(Element::Bool)),
        ];
        inputs.extend(
            initial.iter().map(|it| self.parameter("carried", it.fact().without_content())),
        );
        let body = self.subgraph(&inputs, GraphExtras::of_loop_body(), || {
            let Trip { continues, next, collected } = step(inputs[0], &inputs[2..]);
            // Without a condition for the Loop, TensorRT's parser does not define its second input.
            [vec![continues.unwrap_or_else(|| self.truth(true))], next, collected].concat()
        });
        let count = body.outputs.len() - 1;
        let inputs = [trips, starts].into_iter().chain(initial.iter().copied().map(Some));
        let results = self.with_graphs("Loop", inputs, [("body", body)], count);
        // TensorRT cannot nest a later loop's body that reads one of these directly.
        results.into_iter().map(|result| result.unary("Identity")).collect()
    }

    /// What `write(true)` gives if the bool scalar `condition` holds, else what `write(false)` gives.
    pub fn branch<'b>(
        &'b self,
        condition: Expr<'b>,
        mut write: impl FnMut(bool) -> Vec<Expr<'b>>,
    ) -> Vec<Expr<'b>> {
        let branches = [("then_branch", true), ("else_branch", false)].map(|(name, holds)| {
            (name, self.subgraph(&[], GraphExtras::named(name), || write(holds)))
        });
        let count = branches[0].1.outputs.len();
        self.with_graphs("If", [Some(condition)], branches, count)
    }

    /// Adds a copy of `graph` that reads `arguments` for its inputs, and gives its outputs.
    pub fn inline<'b>(&'b self, graph: &Graph, arguments: &[Expr<'b>]) -> Vec<Expr<'b>> {
        let mut copy = self.copy(graph);
        let parameters = take(&mut copy.inputs);
        let given: FxHashMap<_, _> = parameters.into_iter().zip(arguments).collect();
        copy.substitute(&mut |value| given.get(&value).map_or(value, |argument| argument.id));
        // What is found on a copy is about the user's node.
        let mut origins = Vec::new();
        graph.walk(&mut |node| origins.push(node.origin));
        let mut origins = origins.into_iter();
        copy.walk_mut(&mut |node| node.origin = origins.next().flatten());
        let outputs = copy.outputs.iter().map(|&output| self.value(output)).collect();
        self.splice(copy);
        outputs
    }

    /// `graph`, with a formula in the place of each of its own nodes for which `replace` gives one.
    /// Its values stay the same, so it can take the place of `graph`.
    pub fn rewritten<'b>(
        &'b self,
        graph: &Graph,
        mut replace: impl FnMut(&Node) -> Option<Vec<Expr<'b>>>,
    ) -> Graph {
        let mut nodes = Vec::new();
        for node in &graph.nodes {
            let outside = self.nodes.borrow().len();
            let outputs = replace(node);
            let added = self.take_since(outside);
            let Some(outputs) = outputs else {
                nodes.push(node.clone());
                continue;
            };
            nodes.extend(added);
            nodes.extend(node.outputs.iter().zip(outputs).filter_map(|(old, new)| {
                let copy = Node::standard("Identity", self.opset(), &[new.id], (*old)?);
                Some(Node { origin: node.origin, ..copy })
            }));
        }
        Graph { nodes, ..graph.clone() }
    }

    /// Takes back all but the first `count` nodes. Constants stay, where later nodes may share them.
    fn take_since(&self, count: usize) -> Vec<Node> {
        let is_taken =
            |node: &mut Node| node.standard_op() != "Constant" || !node.inputs.is_empty();
        self.nodes.borrow_mut().extract_if(count.., is_taken).collect()
    }

    /// A graph of the nodes that `write` adds.
    fn subgraph<'b>(
        &'b self,
        inputs: &[Expr<'b>],
        extras: GraphExtras,
        write: impl FnOnce() -> Vec<Expr<'b>>,
    ) -> Graph {
        let outside = self.nodes.borrow().len();
        // A graph's outputs must be distinct, and its own.
        let outputs = write().into_iter().map(|output| output.unary("Identity").id).collect();
        Graph {
            inputs: inputs.iter().map(|input| input.id).collect(),
            outputs,
            nodes: self.take_since(outside),
            extras: extras.into(),
            ..Graph::default()
        }
    }

    fn with_graphs<'b>(
        &'b self,
        op: &str,
        inputs: impl IntoIterator<Item = Option<Expr<'b>>>,
        graphs: impl IntoIterator<Item = (&'static str, Graph)>,
        count: usize,
    ) -> Vec<Expr<'b>> {
        let attribute =
            |(name, graph)| Attribute::new(name, AttributeValue::Graph(Box::new(graph)));
        let node = Node {
            op: op.to_owned(),
            opset: self.opset(),
            inputs: inputs.into_iter().map(|input| Some(input?.id)).collect(),
            attributes: graphs.into_iter().map(attribute).collect(),
            ..Node::default()
        };
        self.node(node, count)
    }

    fn parameter(&self, name: &str, fact: Fact) -> Expr<'_> {
        let id = self.new_value(self.numbered(name));
        self.facts.borrow_mut().set(id, fact);
        self.value(id)
    }
}
