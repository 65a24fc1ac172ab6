//! An If or a Loop taken apart, so that a rule can put it together in another way.

use crate::builder::{Builder, Expr, Trip};
use crate::graph::{Element, Graph, Node, ValueId};
use crate::infer::{FAR, Fact};
use crate::rules::NoPatch::{self, NotMine};
use crate::rules::mine_if;

pub struct Branches<'b> {
    pub condition: Expr<'b>,
    /// The else branch, and the then branch.
    graphs: [&'b Graph; 2],
}

impl<'b> Branches<'b> {
    pub fn of(node: &'b Node, b: &'b Builder) -> Result<Self, NoPatch> {
        let (then, otherwise) =
            node.graph("then_branch").zip(node.graph("else_branch")).ok_or(NotMine)?;
        mine_if([then, otherwise].iter().all(|it| {
            is_movable(it) && it.inputs.is_empty() && it.outputs.len() == node.outputs.len()
        }))?;
        let condition = b.value(node.input(0).ok_or(NotMine)?);
        mine_if(may_be(Element::Bool, Some(condition)))?;
        Ok(Self { condition, graphs: [otherwise, then] })
    }

    /// Adds a copy of one branch, and gives its outputs.
    pub fn taken(&self, holds: bool) -> Vec<Expr<'b>> {
        self.condition.builder.inline(self.graphs[usize::from(holds)], &[])
    }

    /// A new If, whose branches end with `finish` of what they gave.
    pub fn rebuilt(&self, mut finish: impl FnMut(Vec<Expr<'b>>) -> Vec<Expr<'b>>) -> Vec<Expr<'b>> {
        self.condition.builder.branch(self.condition, |holds| finish(self.taken(holds)))
    }
}

/// A rule would pass on a condition or a count of the wrong type, and then meet it again.
fn may_be(element: Element, value: Option<Expr>) -> bool {
    value.and_then(|it| it.fact().element).is_none_or(|found| found == element)
}

fn is_movable(graph: &Graph) -> bool {
    !graph.extras.has_sparse_initializers()
}

pub struct Repetition<'b> {
    pub b: &'b Builder<'b>,
    pub body: Graph,
    pub trips: Option<Expr<'b>>,
    pub starts: Option<Expr<'b>>,
    pub initial: Vec<Expr<'b>>,
}

impl<'b> Repetition<'b> {
    pub fn of(node: &Node, b: &'b Builder) -> Result<Self, NoPatch> {
        let body = node.graph("body").filter(|body| is_movable(body)).ok_or(NotMine)?.clone();
        let initial: Vec<_> =
            (2..node.inputs.len()).map(|it| b.input(it)).collect::<Option<_>>().ok_or(NotMine)?;
        mine_if(body.inputs.len() == 2 + initial.len() && body.outputs.len() > initial.len())?;
        let (trips, starts) = (b.input(0), b.input(1));
        let is_count = may_be(Element::Int64, trips) || may_be(Element::Int32, trips);
        mine_if(is_count && may_be(Element::Bool, starts))?;
        Ok(Self { b, body, trips, starts, initial })
    }

    /// Adds a copy of the body.
    pub fn step(&self, trip: Expr<'b>, carried: &[Expr<'b>]) -> Trip<'b> {
        // Some bodies take these two as vectors.
        let as_declared = |position: usize, scalar: Expr<'b>| match self
            .b
            .fact(self.body.inputs[position])
            .rank()
        {
            Some(1) => scalar.unsqueeze(&[0]),
            _ => scalar,
        };
        let arguments =
            [&[as_declared(0, trip), as_declared(1, self.b.truth(true))], carried].concat();
        let mut next = self.b.inline(&self.body, &arguments);
        let collected = next.split_off(1 + carried.len());
        Trip { continues: Some(next.remove(0).item()), next, collected }
    }

    /// The same Loop, carrying and collecting `convert` of each value.
    pub fn converted(&self, convert: fn(Expr<'b>) -> Expr<'b>) -> Vec<Expr<'b>> {
        let all = |values: &[Expr<'b>]| values.iter().copied().map(convert).collect::<Vec<_>>();
        self.b.iterate(self.trips, self.starts, &all(&self.initial), |trip, carried| {
            let restore = |(&value, like): (&Expr<'b>, &Expr<'b>)| {
                like.fact().element.map_or(value, |it| value.cast(it))
            };
            let given = self
                .step(trip, &carried.iter().zip(&self.initial).map(restore).collect::<Vec<_>>());
            Trip { next: all(&given.next), collected: all(&given.collected), ..given }
        })
    }

    /// The number of iterations, if it is a constant and nothing else ends the loop.
    pub fn fixed_trips(&self) -> Option<i64> {
        let starts = self.starts.is_none_or(|it| it.fact().int() == Some(1));
        let trips = self.trips?.fact().int().filter(|&trips| trips < FAR)?;
        (starts && always_continues(&self.body, |value| self.b.fact(value))).then_some(trips.max(0))
    }
}

/// The node of `graph` that computes `value`, looking through those in `copies`.
pub fn source<'g>(
    graph: &'g Graph,
    mut value: ValueId,
    copies: &[&str],
) -> (ValueId, Option<&'g Node>) {
    loop {
        let node = graph.nodes.iter().find(|node| node.output(0) == Some(value));
        match node
            .filter(|node| copies.contains(&node.standard_op()))
            .and_then(|node| node.input(0))
        {
            Some(earlier) => value = earlier,
            None => return (value, node),
        }
    }
}

pub fn always_continues(body: &Graph, fact: impl Fn(ValueId) -> Fact) -> bool {
    let Some(&given) = body.outputs.first() else { return false };
    let (condition, _) = source(body, given, &["Cast", "Identity"]);
    body.inputs.get(1) == Some(&condition)
        || [given, condition].iter().any(|&it| fact(it).int().is_some_and(|it| it != 0))
}

/// How often the nodes of `graph`, and its outputs, read `value`.
pub fn reads(graph: &Graph, value: ValueId) -> usize {
    let mut count = graph.outputs.iter().filter(|&&output| output == value).count();
    graph
        .nodes
        .iter()
        .for_each(|node| node.for_each_read(|read| count += usize::from(read == value)));
    count
}
