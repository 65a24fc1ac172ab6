//! Follows a sequence back to the tensors that it holds.

use trtmend_ir::builder::Expr;
use trtmend_ir::graph::{Node, ValueId, source};
use trtmend_ir::infer::axis_from_front;

use crate::engine::{Context, NoPatch, axis_of, declined, malformed, rank_of};

const MOST_ELEMENTS: i64 = 4096;

/// The node that computes `value`, looking through Identity.
pub fn maker<'a>(
    value: ValueId,
    producer: impl Fn(ValueId) -> Option<&'a Node>,
) -> Option<&'a Node> {
    source(value, &["Identity"], producer).1
}

pub fn is_sequence<'a>(value: ValueId, producer: impl Fn(ValueId) -> Option<&'a Node>) -> bool {
    let op = maker(value, producer).map_or("", Node::standard_op);
    matches!(
        op,
        "SequenceConstruct"
            | "SequenceEmpty"
            | "SequenceErase"
            | "SequenceInsert"
            | "SequenceMap"
            | "SplitToSequence"
    )
}

fn unknown_elements() -> NoPatch {
    declined(
        "which tensors it holds is decided only at run time",
        "Keep them in one tensor, with `torch.stack`, instead of a list.",
    )
}

/// The tensors in a sequence, if their number and order are the same on every run.
pub fn elements<'b>(sequence: Expr<'b>, cx: &Context) -> Result<Vec<Expr<'b>>, NoPatch> {
    let b = sequence.builder;
    let made = |value: Option<ValueId>| maker(value?, |it| cx.producer(it));
    let (mut node, mut edits) = (made(Some(sequence.id)).ok_or_else(unknown_elements)?, Vec::new());
    while matches!(node.standard_op(), "SequenceErase" | "SequenceInsert") {
        edits.push(node);
        node = made(node.input(0)).ok_or_else(unknown_elements)?;
    }
    let mut list = match node.standard_op() {
        "SequenceEmpty" => Vec::new(),
        "SequenceConstruct" => node.inputs.iter().flatten().map(|&it| b.value(it)).collect(),
        _ => {
            let split = Split::of(sequence, node)?.ok_or_else(unknown_elements)?;
            let count = split
                .count()
                .fact()
                .int()
                .filter(|&it| it <= MOST_ELEMENTS)
                .ok_or_else(unknown_elements)?;
            (0..count).map(|position| split.piece(b.ints(&[position]))).collect()
        }
    };
    for edit in edits.into_iter().rev() {
        let is_insert = edit.op == "SequenceInsert";
        let given = edit
            .input(1 + usize::from(is_insert))
            .map(|it| b.fact(it).int().ok_or_else(unknown_elements))
            .transpose()?;
        let outside = || malformed("a position is outside its sequence");
        if is_insert {
            let position = given
                .filter(|&it| it != list.len() as i64)
                .map_or(Some(list.len()), |it| axis_from_front(it, list.len()));
            list.insert(position.ok_or_else(outside)?, b.value(edit.input(1).ok_or_else(outside)?));
        } else {
            list.remove(axis_from_front(given.unwrap_or(-1), list.len()).ok_or_else(outside)?);
        }
    }
    Ok(list)
}

/// A SplitToSequence.
pub struct Split<'b> {
    pub whole: Expr<'b>,
    pub axis: usize,
    /// A scalar for all pieces, or a vector with each one's length.
    sizes: Expr<'b>,
    pub drops_axis: bool,
}

impl<'b> Split<'b> {
    fn of(sequence: Expr<'b>, node: &Node) -> Result<Option<Self>, NoPatch> {
        let b = sequence.builder;
        let Some(whole) = node.input(0).filter(|_| node.standard_op() == "SplitToSequence") else {
            return Ok(None);
        };
        let (whole, sizes) = (b.value(whole), node.input(1).map(|it| b.value(it).long()));
        sizes.map(rank_of).transpose()?;
        let axis = axis_of(node.int("axis").unwrap_or(0), rank_of(whole)?)?;
        let drops_axis = sizes.is_none() && node.int("keepdims") == Some(0);
        Ok(Some(Self { whole, axis, sizes: sizes.unwrap_or_else(|| b.scalar(1)), drops_axis }))
    }

    pub fn read_by(cx: &Context<'b>) -> Result<Option<Self>, NoPatch> {
        let sequence = cx.required(0)?;
        maker(sequence.id, |it| cx.producer(it)).map_or(Ok(None), |node| Self::of(sequence, node))
    }

    fn is_even(&self) -> bool {
        self.sizes.fact().rank() == Some(0)
    }

    /// Whether each piece has length 1.
    pub fn is_into_slices(&self) -> bool {
        self.is_even() && self.sizes.fact().int() == Some(1)
    }

    pub fn count(&self) -> Expr<'b> {
        if self.is_even() {
            (self.whole.length(self.axis) + self.sizes - 1) / self.sizes
        } else {
            self.sizes.length(0)
        }
    }

    pub fn piece(&self, position: Expr<'b>) -> Expr<'b> {
        let (b, axis) = (position.builder, self.axis as i64);
        if self.drops_axis {
            return self.whole.gather(axis, position.item());
        }
        let start = match self.is_even() {
            true => position * self.sizes,
            false => b.select(self.count().range().less(position), self.sizes, 0).reduce(
                "ReduceSum",
                &[0],
                true,
            ),
        };
        let size = if self.is_even() { self.sizes } else { self.sizes.gather(0, position) };
        self.whole.slice(axis, start, start + size)
    }
}
