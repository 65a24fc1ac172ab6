use trtmend_sdk::ir::graph::Element;
use trtmend_sdk::ir::infer::FAR;
use trtmend_sdk::{Builder, Expr, Operands};

use super::Settings;
use crate::common::order::order_of_keys;
use crate::common::rows::with_zero_row;

pub fn write<'b>(b: &'b Builder, call: &Operands<'b>) -> Vec<Expr<'b>> {
    let [data, indices, updates] = call.inputs();
    let Settings { reduction } = call.attributes();
    let [matrix, updates] = [data, updates].map(|it| it.float().flatten(1));
    let output = reduce_into(b, matrix, indices, updates, reduction);
    vec![output.reshape(data.shape()).cast_like(data)]
}

/// The operator on two matrices of one numeric type.
///
/// Sorted by index, the updates of a row are a run. A scan leaves each run's total at its end.
pub fn reduce_into<'b>(
    b: &'b Builder,
    data: Expr<'b>,
    indices: Expr<'b>,
    updates: Expr<'b>,
    reduction: Expr<'b>,
) -> Expr<'b> {
    let (rows, count) = (data.length(0), updates.length(0));
    let indices = indices.long();
    let row = indices.counted_from_front(rows);
    let row = b.select(row.is_index_within(rows), row, rows);
    let order = order_of_keys(b, row, rows + 1);
    let (sorted, positions) = (row.gather(0, order), count.range());

    let initial = [updates.gather(0, order), b.scalar(1)];
    let ([totals, _], []) = b.repeat(count.digits_below(2), initial, |_, [totals, reach]| {
        let exists = !positions.less(reach);
        let earlier = b.select(exists, positions - reach, 0);
        let is_in_run = exists.and(sorted.gather(0, earlier).equal(sorted)).unsqueeze(&[1]);
        let merged = combine(b, reduction, totals.gather(0, earlier), totals);
        ([b.select(is_in_run, merged, totals), reach * 2], [])
    });

    let following = b.concat(&[sorted, rows]).part(0, 1, FAR);
    let places = b.select(sorted.equal(following), rows, sorted);
    let ends = count.expand(rows + 1).place(places, positions).before(0, rows);
    let merged = combine(b, reduction, data, with_zero_row(b, totals).gather(0, ends));
    b.select(ends.less(count).unsqueeze(&[1]), merged, data)
}

/// Runtimes disagree about NaN in Max and Min, so those are spelled out.
fn combine<'b>(b: &'b Builder, reduction: Expr<'b>, first: Expr<'b>, next: Expr<'b>) -> Expr<'b> {
    let is_float = first.fact().element.is_some_and(Element::is_float);
    let first_if = |wins: Expr<'b>| {
        b.select(if is_float { wins.or(first.unary("IsNaN")) } else { wins }, first, next)
    };
    let (largest, least) = (first_if(first.greater(next)), first_if(first.less(next)));
    b.choose(reduction, [first + next, first * next, largest, least])
}
