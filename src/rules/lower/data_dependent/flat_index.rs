//! The indices of gathers and scatters, as rows of the data flattened to a matrix.

use trtmend_ir::builder::{Builder, Expr};
use trtmend_ir::infer::InferredNode;

use crate::engine::{NoPatch, declined};

/// Indices into the first `depth` axes of a tensor.
#[derive(Clone, Copy)]
pub struct Rows<'b> {
    pub depth: usize,
    /// The row that each names, in row-major order. It is of no meaning unless `is_inside`.
    pub row: Expr<'b>,
    pub is_inside: Expr<'b>,
}

impl<'b> Rows<'b> {
    /// As GatherND and ScatterND take `indices`: each vector along the last axis is one place.
    pub fn of_tuples(node: &InferredNode, b: &'b Builder) -> Result<Self, NoPatch> {
        let (data, indices) = data_and_indices(node, b)?;
        let last = node.shape(1).and_then(|shape| shape.last()?.known());
        let Some((columns, rank)) = last.zip(node.rank(1)) else {
            return Err(declined(
                "the length of its indices' last axis is not known",
                "Reshape the indices, with a constant for that length.",
            ));
        };
        let batch_axes = node.int("batch_dims").unwrap_or(0).clamp(0, rank as i64 - 1) as usize;
        if node.rank(0).is_some_and(|axes| columns > axes as i64 - batch_axes as i64) {
            return Err(unknown_input());
        }
        let shape = indices.shape().part(0, 0, -1);
        let index = |axis: usize| match axis.checked_sub(batch_axes) {
            Some(column) => indices.gather(rank as i64 - 1, b.scalar(column as i64)),
            None => indices.positions(axis, rank - 1),
        };
        Ok(Self::new(b, data, batch_axes + columns as usize, shape, index))
    }

    /// As GatherElements and ScatterElements take `indices`, which has `depth` axes: each element
    /// gives its own position on all but `axis`.
    pub fn of_elements(data: Expr<'b>, indices: Expr<'b>, axis: usize, depth: usize) -> Self {
        let indices = indices.long();
        let index = |it| if it == axis { indices } else { indices.positions(it, depth) };
        Self::new(data.builder, data, depth, indices.shape(), index)
    }

    fn new(
        b: &'b Builder,
        data: Expr<'b>,
        depth: usize,
        shape: Expr<'b>,
        index: impl Fn(usize) -> Expr<'b>,
    ) -> Self {
        let step = |before: Option<(Expr<'b>, Expr<'b>)>, axis| {
            let (given, length) = (index(axis), data.length(axis).squeeze(&[0]));
            let index = given.counted_from_front(length);
            let fits = index.is_index_within(length);
            Some(before.map_or((index, fits), |(row, all)| (row * length + index, all.and(fits))))
        };
        let whole = || (b.scalar(0).expand(shape), b.truth(true));
        let (row, is_inside) = (0..depth).fold(None, step).unwrap_or_else(whole);
        Self { depth, row, is_inside }
    }
}

pub fn data_and_indices<'b>(
    node: &InferredNode,
    b: &'b Builder,
) -> Result<(Expr<'b>, Expr<'b>), NoPatch> {
    let (data, indices) = b.input(0).zip(b.input(1)).ok_or(NoPatch::NotMine)?;
    node.rank(0).and(node.element(0)).ok_or_else(unknown_input)?;
    Ok((data, indices.long()))
}

pub fn unknown_input() -> NoPatch {
    declined(
        "its input's type or rank is not known, or does not suit its attributes",
        "Declare the input's type and shape in the model.",
    )
}
