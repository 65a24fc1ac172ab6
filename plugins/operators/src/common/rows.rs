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

/// For each run of rows that `starts` and `lengths` give, those rows combined; 0 for an empty run.
///
/// A run is cut into parts by the binary digits of its length, which is no more than `longest`. In
/// trip `j`, row `i` of a table holds the total of the `2^j` rows from `i` on.
pub fn combined_runs<'b>(
    b: &'b Builder,
    matrix: Expr<'b>,
    [starts, lengths]: [Expr<'b>; 2],
    longest: Expr<'b>,
    combine: impl Fn(Expr<'b>, Expr<'b>) -> Expr<'b>,
) -> Expr<'b> {
    let (rows, table) = (matrix.length(0), with_zero_row(b, matrix));
    let positions = (rows + 1).range();
    let zeros = b.floats(&[0.0]).expand(b.concat(&[starts.length(0), table.length(1)]));
    let initial = [table, zeros, starts, lengths, b.scalar(1)];
    let trips = (longest + 1).digits_below(2);
    let ([_, totals, ..], []) = b.repeat(trips, initial, |_, [table, totals, at, digits, run]| {
        let (found, digit) = (table.gather(0, at), digits - digits / 2 * 2);
        let merged = b.select(at.equal(starts).unsqueeze(&[1]), found, combine(totals, found));
        let totals = b.select(digit.equal(1).unsqueeze(&[1]), merged, totals);
        let doubled = combine(table, table.gather(0, (positions + run).min(rows)));
        ([doubled, totals, at + digit * run, digits / 2, run * 2], [])
    });
    totals
}
