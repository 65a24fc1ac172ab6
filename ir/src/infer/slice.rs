//! The meaning of a Slice node, for inference, folding and rewriting alike.

use super::{Dim, InferredNode, axes_from_front};

/// TensorRT's lengths and slice bounds fit 32 bits, so a bound this far out is past any axis.
pub const FAR: i64 = i32::MAX as i64;

/// What a Slice does along one axis, as the node spells it.
#[derive(Clone, Debug, PartialEq)]
pub struct Cut {
    pub axis: usize,
    pub start: Dim,
    pub end: Dim,
    pub step: i64,
}

/// The positions that a cut takes from an axis of known length.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Run {
    pub first: i64,
    pub count: i64,
    pub step: i64,
}

impl Cut {
    /// The node's cuts; `None` unless its input's rank, its axes and its steps are known.
    pub fn all(node: &InferredNode) -> Option<Vec<Self>> {
        let bounds = |name, position| match node.ints(name) {
            Some(values) => Some(values.iter().map(|&value| value.into()).collect()),
            None => node.operand(position)?.integers(),
        };
        let (starts, ends): (Vec<Dim>, Vec<Dim>) = (bounds("starts", 1)?, bounds("ends", 2)?);
        let count = starts.len();
        let axes = axes_from_front(&node.list("axes", 3).or(0..count as i64)?, node.rank(0)?)?;
        let steps = node.list("steps", 4).or(vec![1; count])?;
        if [ends.len(), axes.len(), steps.len()] != [count; 3] || steps.contains(&0) {
            return None;
        }
        let cut = |it: usize| Self {
            axis: axes[it],
            start: starts[it].clone(),
            end: ends[it].clone(),
            step: steps[it],
        };
        Some((0..count).map(cut).collect())
    }

    /// The start and end as numbers.
    ///
    /// Going backwards to an end past the axis takes nothing by the specification and everything in
    /// ONNX Runtime, so that spelling counts as unknown.
    pub fn bounds(&self) -> Option<(i64, i64)> {
        let (start, end) = (self.start.known()?, self.end.known()?);
        (self.step > 0 || end < FAR).then_some((start, end))
    }

    pub fn run(&self, length: i64) -> Option<Run> {
        let (start, end) = self.bounds()?;
        let from_front = |bound: i64| if bound < 0 { bound + length } else { bound };
        let (first, span) = if self.step > 0 {
            let first = from_front(start).clamp(0, length);
            (first, from_front(end).clamp(0, length) - first)
        } else {
            let first = from_front(start).max(0).min(length - 1);
            (first, first - from_front(end).clamp(-1, length - 1))
        };
        let count = span.max(0).unsigned_abs().div_ceil(self.step.unsigned_abs()) as i64;
        Some(Run { first, count, step: self.step })
    }

    /// Whether this takes the whole axis, in order, whatever its length.
    pub fn is_whole(&self, length: &Dim) -> bool {
        let from_start = self.start.is(0) || self.start.known().is_some_and(|start| start <= -FAR);
        self.step == 1 && from_start && (self.end.is_at_least(FAR) || self.end == *length)
    }

    pub fn length(&self, length: &Dim) -> Dim {
        match length.known().and_then(|length| self.run(length)) {
            Some(run) => run.count.into(),
            None if self.is_whole(length) => length.clone(),
            None if self.start.is(0) && self.step == 1 && self.end.is_count_within(length) => {
                self.end.clone()
            }
            None => Dim::some_length(),
        }
    }
}

impl Run {
    pub fn positions(self) -> impl Iterator<Item = i64> {
        (0..self.count).map(move |it| self.first + it * self.step)
    }
}
