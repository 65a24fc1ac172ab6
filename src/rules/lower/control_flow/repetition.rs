//! A Loop taken apart, so that a rule can put it together in another way.

use trtmend_ir::builder::{Builder, Expr, Trip};
use trtmend_ir::graph::{Element, Graph, Node, ValueId, source};
use trtmend_ir::infer::{FAR, Fact};

use crate::engine::NoPatch::{self, NotMine};
use crate::engine::mine_if;

const MOST_TRIPS: i64 = 256;
const MOST_NODES: usize = 100_000;

#[derive(Clone)]
pub struct Repetition<'b> {
    pub b: &'b Builder<'b>,
    pub body: Graph,
    pub trips: Option<Expr<'b>>,
    pub starts: Option<Expr<'b>>,
    pub initial: Vec<Expr<'b>>,
}

impl<'b> Repetition<'b> {
    pub fn of(node: &Node, b: &'b Builder) -> Result<Self, NoPatch> {
        let body = node.graph("body").filter(|body| body.is_movable()).ok_or(NotMine)?.clone();
        let initial: Vec<_> =
            (2..node.inputs.len()).map(|it| b.input(it)).collect::<Option<_>>().ok_or(NotMine)?;
        mine_if(body.inputs.len() == 2 + initial.len() && body.outputs.len() > initial.len())?;
        let (trips, starts) = (b.input(0), b.input(1));
        // A rule would pass on a count or a condition of the wrong type, and then meet it again.
        mine_if(trips.is_none_or(|it| it.fact().element.is_none_or(Element::is_index)))?;
        mine_if(starts.is_none_or(|it| it.may_be(Element::Bool)))?;
        Ok(Self { b, body, trips, starts, initial })
    }

    /// What the body's inputs are on one trip.
    pub fn arguments(&self, trip: Expr<'b>, carried: &[Expr<'b>]) -> Vec<Expr<'b>> {
        // Some bodies take these two as vectors.
        let as_declared = |position: usize, scalar: Expr<'b>| {
            let is_vector = self.b.fact(self.body.inputs[position]).rank() == Some(1);
            if is_vector { scalar.unsqueeze(&[0]) } else { scalar }
        };
        [&[as_declared(0, trip), as_declared(1, self.b.truth(true))], carried].concat()
    }

    /// Adds a copy of the body.
    pub fn step(&self, trip: Expr<'b>, carried: &[Expr<'b>]) -> Trip<'b> {
        let mut next = self.b.inline(&self.body, &self.arguments(trip, carried));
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

    /// Whether so many copies of `body` are few enough to write out.
    pub fn is_short(body: &Graph, trips: i64) -> bool {
        (1..=MOST_TRIPS).contains(&trips) && trips as usize * body.node_count() <= MOST_NODES
    }

    /// The Loop's outputs, from `trips` copies of its body. There is at least one.
    pub fn unrolled(&self, trips: i64) -> Vec<Expr<'b>> {
        let (mut carried, mut rows) = (self.initial.clone(), Vec::new());
        for trip in 0..trips {
            let given = self.step(self.b.scalar(trip), &carried);
            carried = given.next;
            rows.push(given.collected);
        }
        let stacked = |position: usize| {
            self.b.stack(0, &rows.iter().map(|row| row[position]).collect::<Vec<_>>())
        };
        carried.into_iter().chain((0..rows[0].len()).map(stacked)).collect()
    }

    /// The number of iterations, if it is a constant and nothing else ends the loop.
    pub fn fixed_trips(&self) -> Option<i64> {
        let starts = self.starts.is_none_or(|it| it.fact().int() == Some(1));
        let trips = self.trips?.fact().int().filter(|&trips| trips < FAR)?;
        (starts && always_continues(&self.body, |value| self.b.fact(value))).then_some(trips.max(0))
    }
}

pub fn always_continues(body: &Graph, fact: impl Fn(ValueId) -> Fact) -> bool {
    let Some(&given) = body.outputs.first() else { return false };
    let (condition, _) = source(given, &["Cast", "Identity"], |it| body.producer(it));
    body.inputs.get(1) == Some(&condition)
        || [given, condition].iter().any(|&it| fact(it).int().is_some_and(|it| it != 0))
}
