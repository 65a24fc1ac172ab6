//! The steps that the bodies of this family share.

use crate::builder::{Builder, Expr};
use crate::graph::{Attribute, Element};
use crate::infer::FAR;

pub fn not<'b>(b: &'b Builder, holds: Expr<'b>) -> Expr<'b> {
    b.op("Not", &[holds], [])
}

/// A mask of either type as bool.
pub fn is_set(mask: Expr) -> Expr {
    mask.cast(Element::Bool)
}

/// `start..end` along `axis`.
pub fn part<'b>(b: &'b Builder, tensor: Expr<'b>, axis: i64, start: i64, end: i64) -> Expr<'b> {
    tensor.slice(axis, b.ints(&[start]), b.ints(&[end]))
}

/// The lengths of a (batch, rows, columns) tensor. A matrix is a batch of one.
pub fn batch_rows_columns<'b>(b: &'b Builder, tensor: Expr<'b>) -> [Expr<'b>; 3] {
    let three = part(b, b.concat(&[b.ints(&[1]), tensor.shape()]), 0, -3, FAR);
    [0, 1, 2].map(|axis| three.element(axis))
}

/// A matrix with a row of zeros after its last.
pub fn with_zero_row<'b>(b: &'b Builder, matrix: Expr<'b>) -> Expr<'b> {
    let row = b.concat(&[b.ints(&[1]), matrix.length(1)]);
    b.concat(&[matrix, b.floats(&[0.0]).cast_like(matrix).expand(row)])
}

/// How many of the bools up to and including each are true, as int32.
pub fn running_count<'b>(b: &'b Builder, holds: Expr<'b>, axis: i64) -> Expr<'b> {
    b.require_opset(11);
    b.op("CumSum", &[holds.cast(Element::Int32), b.scalar(axis)], [])
}

/// The vector `into`, with each of `values` at its place. Of several for one place, any may win.
///
/// TensorRT's ScatterElements would refuse more values than `into` has elements.
pub fn place<'b>(b: &'b Builder, into: Expr<'b>, places: Expr<'b>, values: Expr<'b>) -> Expr<'b> {
    b.require_opset(11);
    b.op("ScatterND", &[into, places.unsqueeze(&[-1]), values], [])
}

/// The first `slots` kept values in each row of a matrix, followed by `filler`.
pub fn compact<'b>(
    b: &'b Builder,
    values: Expr<'b>,
    is_kept: Expr<'b>,
    slots: Expr<'b>,
    filler: Expr<'b>,
) -> Expr<'b> {
    let rank = running_count(b, is_kept, 1).cast(Element::Int64) - 1;
    let (rows, size) = (is_kept.length(0), is_kept.length(0) * slots);
    // The others all land in one more slot, which is cut off.
    let places = rows.range().unsqueeze(&[1]) * slots + rank;
    let places = b.select(is_kept.and(rank.less(slots)), places, size);
    let placed = place(b, filler.expand(size + 1), places, values.expand(is_kept.shape()));
    placed.slice(0, b.ints(&[0]), size).reshape(b.concat(&[rows, slots]))
}

pub fn largest<'b>(b: &'b Builder, values: Expr<'b>, axis: i64) -> Expr<'b> {
    reduce(b, "ReduceMax", values, axis)
}

pub fn product<'b>(b: &'b Builder, values: Expr<'b>, axis: i64) -> Expr<'b> {
    reduce(b, "ReduceProd", values, axis)
}

/// Whether any bool along `axis` is true.
pub fn any<'b>(holds: Expr<'b>, axis: i64) -> Expr<'b> {
    holds.cast(Element::Float).sum(axis).greater(0.0)
}

/// One of the reductions whose `axes` became an input in opset 18.
fn reduce<'b>(b: &'b Builder, op: &str, values: Expr<'b>, axis: i64) -> Expr<'b> {
    let drops_axis = Attribute::new("keepdims", 0);
    if b.opset() >= 18 {
        return b.op(op, &[values, b.ints(&[axis])], [drops_axis]);
    }
    b.op(op, &[values], [drops_axis, Attribute::new("axes", &[axis][..])])
}
