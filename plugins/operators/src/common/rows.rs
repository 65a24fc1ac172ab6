//! Steps on the rows of a matrix, or of a batch of them.

use trtmend_sdk::ir::infer::FAR;
use trtmend_sdk::{Builder, Expr};

/// The lengths of a (batch, rows, columns) tensor. A matrix is a batch of one.
pub fn batch_rows_columns<'b>(b: &'b Builder, tensor: Expr<'b>) -> [Expr<'b>; 3] {
    let three = b.concat(&[b.ints(&[1]), tensor.shape()]).part(0, -3, FAR);
    [0, 1, 2].map(|axis| three.element(axis))
}

/// A matrix with a row of zeros after its last.
pub fn with_zero_row<'b>(b: &'b Builder, matrix: Expr<'b>) -> Expr<'b> {
    let row = b.concat(&[b.ints(&[1]), matrix.length(1)]);
    b.concat(&[matrix, b.floats(&[0.0]).cast_like(matrix).expand(row)])
}

/// The first `slots` kept values in each row of a matrix, followed by `filler`.
pub fn compact<'b>(
    b: &'b Builder,
    values: Expr<'b>,
    is_kept: Expr<'b>,
    slots: Expr<'b>,
    filler: Expr<'b>,
) -> Expr<'b> {
    let rank = is_kept.running_count(1).long() - 1;
    let (rows, size) = (is_kept.length(0), is_kept.length(0) * slots);
    // The others all land in one more slot, which is cut off.
    let places = rows.range().unsqueeze(&[1]) * slots + rank;
    let places = b.select(is_kept.and(rank.less(slots)), places, size);
    let placed = filler.expand(size + 1).place(places, values.expand(is_kept.shape()));
    placed.before(0, size).shaped(&[rows, slots])
}
