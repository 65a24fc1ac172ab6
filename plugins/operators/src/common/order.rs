//! Stable sorts of any length in standard operators. TensorRT's TopK stops at K = 3840 and orders
//! ties as it likes.

use trtmend_sdk::ir::graph::Element;
use trtmend_sdk::{Builder, Expr};

const RADIX: i64 = 16;

/// TensorRT-RTX takes minutes to build a network of about ten trips, and under a second from 15 on.
/// Further trips leave sorted rows as they are.
const FEWEST_EXCHANGES: i64 = 21;

/// The positions that put int64 `keys` in ascending order, equal ones staying as they are.
///
/// `keys` is a vector whose values lie in `0..bound`, and `bound` is a vector of one element.
/// This is a radix sort: a loop of one trip for each hexadecimal digit of `bound - 1`.
pub fn order_of_keys<'b>(b: &'b Builder, keys: Expr<'b>, bound: Expr<'b>) -> Expr<'b> {
    let length = keys.length(0);
    let positions = length.range();
    let every_digit = b.ints(&[RADIX]).range().unsqueeze(&[1]);
    let trips = bound.digits_below(RADIX);
    let ([order, _], []) = b.repeat(trips, [positions, keys], |_, [order, rest]| {
        let higher = rest / RADIX;
        let digit = rest - higher * RADIX;
        // Read row by row, the marks of this table are in the new order.
        let marks = every_digit.equal(digit).reshape(length * RADIX);
        let targets = marks.running_count(0).gather(0, digit * length + positions);
        let targets = targets.long() - 1;
        ([order, higher].map(|it| positions.place(targets, it)), [])
    });
    order
}

/// The positions that put the rows of a matrix in lexicographic order, equal ones staying as they
/// are. The rows may have any numeric type, but no NaN.
///
/// This is a bitonic network, for values that have no digits. Every exchange puts the lesser row
/// first, so the rows that a power of two would add can be left out.
pub fn order_of_rows<'b>(b: &'b Builder, rows: Expr<'b>) -> Expr<'b> {
    let (length, columns) = (rows.length(0), rows.length(1));
    let positions = length.range();
    let weights = (columns - columns.range()).float();
    let stages = length.digits_below(2);
    let trips = (stages * (stages + 1) / 2).max(FEWEST_EXCHANGES);

    let initial = [positions, b.scalar(1), b.scalar(1)];
    let ([order, ..], []) = b.repeat(trips, initial, |_, [order, run, distance]| {
        // A stage merges runs in pairs: first against the mirror image, then at halving distances.
        let offset = positions - positions / (distance * 2) * (distance * 2);
        let is_first = offset.less(distance);
        let mirrored = positions + (distance - offset) * 2 - 1;
        let shifted = b.select(is_first, positions + distance, positions - distance);
        let partner = b.select(distance.equal(run), mirrored, shifted);
        let other = order.gather(0, b.select(partner.less(length), partner, positions));

        let (own_row, other_row) = (rows.gather(0, order), rows.gather(0, other));
        let earliest = |holds| b.select(holds, weights, 0.0).largest(1);
        let lead = earliest(own_row.less(other_row)) - earliest(other_row.less(own_row));
        let lead = b.select(lead.equal(0.0), (other - order).float(), lead);
        let stays = b.select(is_first, lead, 0.0 - lead).greater(0.0);

        let is_merged = distance.equal(1);
        let next_run = b.select(is_merged, run * 2, run);
        ([b.select(stays, order, other), next_run, b.select(is_merged, next_run, distance / 2)], [])
    });
    order
}

/// Rows that sort as these do with NaN last: each column becomes whether it is NaN, and its number.
pub fn without_nan<'b>(b: &'b Builder, rows: Expr<'b>) -> Expr<'b> {
    if rows.fact().element.is_some_and(Element::is_index) {
        return rows;
    }
    let is_nan = rows.float().unary("IsNaN");
    let number = b.select(is_nan, b.scalar(0.0).cast_like(rows), rows);
    b.stack(2, &[is_nan.cast_like(rows), number]).shaped(&[rows.length(0), rows.length(1) * 2])
}
