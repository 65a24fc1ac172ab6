//! What the standard operators demand of their inputs. Only what no input could meet is a fault, so
//! an unknown type, rank or length passes.

mod axes;
mod lengths;
mod types;

pub use types::type_conflict;

use super::{Dim, InferredNode, NEWEST_OPSET, OLDEST_OPSET};

/// What one node demands of its inputs' shapes.
pub struct Demands<'a> {
    node: &'a InferredNode<'a>,
    /// The first demand that cannot be met.
    fault: Option<String>,
    /// The pairs of lengths that must be equal, and that only a run can show to be.
    open: usize,
}

impl<'a> Demands<'a> {
    pub fn of(node: &'a InferredNode<'a>) -> Self {
        let mut demands = Self { node, fault: None, open: 0 };
        if is_judged(node) {
            demands.axes();
            demands.lengths();
        }
        demands
    }

    /// How many of the demands are left open, or why the node cannot run.
    pub fn met(self) -> Result<usize, String> {
        let Some(fault) = self.fault else { return Ok(self.open) };
        let inputs: Vec<_> =
            self.node.operands().take(MOST_SHOWN).map(|it| it.to_string()).collect();
        Err(format!("{fault} (its inputs are {})", inputs.join(", ")))
    }

    fn require(&mut self, holds: bool, fault: impl FnOnce() -> String) {
        if !holds {
            self.fault.get_or_insert_with(fault);
        }
    }

    /// `what` names the two lengths.
    fn equal(&mut self, a: &Dim, b: &Dim, what: &str) {
        match a.known().zip(b.known()) {
            Some((a, b)) => self.require(a == b, || format!("{what} differ, as {a} and {b}")),
            None => self.open += usize::from(a != b),
        }
    }

    fn broadcast(&mut self, left: &[Dim], right: &[Dim]) {
        for (a, b) in left.iter().rev().zip(right.iter().rev()) {
            if !a.is(1) && !b.is(1) {
                self.equal(a, b, "lengths that must broadcast");
            }
        }
    }

    fn rank(&mut self, position: usize, wanted: usize) {
        let Some(rank) = self.node.rank(position) else { return };
        self.require(rank == wanted, || format!("input {position} has rank {rank}, not {wanted}"));
    }
}

const MOST_SHOWN: usize = 4;

fn is_judged(node: &InferredNode) -> bool {
    (OLDEST_OPSET..=NEWEST_OPSET).contains(&node.opset) && !node.has_references()
}
