//! Operators that select elements.

use super::{Shape, as_length, unknown_shape, with_axis};
use crate::infer::{Cut, Dim, InferredNode, axis_from_front};

pub fn slice(node: &InferredNode) -> Shape {
    let mut shape = node.shape(0)?.to_vec();
    let Some(cuts) = Cut::all(node) else { return Some(unknown_shape(shape.len())) };
    cuts.iter().for_each(|cut| shape[cut.axis] = cut.length(&shape[cut.axis]));
    Some(shape)
}

pub fn gather(node: &InferredNode) -> Shape {
    let (data, axis) = (node.shape(0)?, node.axis(0)?);
    Some([&data[..axis], node.shape(1)?, &data[axis + 1..]].concat())
}

pub fn gather_nd(node: &InferredNode) -> Shape {
    let (depth, positions) = node.shape(1)?.split_last()?;
    let indexed = node.int("batch_dims").unwrap_or(0).checked_add(depth.known()?)?;
    Some([positions, node.shape(0)?.get(usize::try_from(indexed).ok()?..)?].concat())
}

pub fn one_hot(node: &InferredNode) -> Shape {
    let mut shape = node.shape(0)?.to_vec();
    let axis = axis_from_front(node.int("axis").unwrap_or(-1), shape.len() + 1)?;
    shape.insert(axis, count(node).unwrap_or_else(Dim::some_length));
    Some(shape)
}

pub fn top_k(node: &InferredNode) -> Shape {
    let k = node.int("k").map(Dim::from).or_else(|| count(node));
    with_axis(node, node.axis(-1)?, |_| k.unwrap_or_else(Dim::some_length))
}

/// The second input as one length.
fn count(node: &InferredNode) -> Option<Dim> {
    node.operand(1)?.integers()?.first().map(as_length)
}

/// Any number of slices along `axis`, or of elements if there is no axis.
pub fn compress(node: &InferredNode) -> Shape {
    match node.int("axis") {
        Some(axis) => with_axis(node, node.axis(axis)?, |_| Dim::some_length()),
        None => Some(unknown_shape(1)),
    }
}

pub fn non_zero(node: &InferredNode) -> Shape {
    // Runtimes disagree about a scalar.
    let rank = node.rank(0).filter(|&rank| rank > 0);
    let count =
        node.input(0).zip(node.shape(0)).map(|(mask, it)| Dim::count_of(mask, Dim::product(it)));
    Some(
        [rank.map(|rank| (rank as i64).into()), count]
            .map(|it| it.unwrap_or_else(Dim::some_length))
            .into(),
    )
}
