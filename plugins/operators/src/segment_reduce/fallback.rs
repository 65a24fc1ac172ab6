use trtmend_sdk::ir::infer::FAR;
use trtmend_sdk::{Builder, Expr, Operands};

use super::Settings;
use crate::common::rows::with_zero_row;

/// A segment is cut into runs by the binary digits of its length. In trip `j`, row `i` of a table
/// holds the total of the `2^j` rows from `i` on.
pub fn write<'b>(b: &'b Builder, call: &Operands<'b>) -> Vec<Expr<'b>> {
    let [data, pointers] = call.inputs();
    let Settings { reduction } = call.attributes();
    let (rows, table) = (data.length(0), with_zero_row(b, data.float().flatten(1)));
    let pointers = pointers.long().clamp(0, rows);
    let starts = pointers.part(0, 0, -1);
    let lengths = (pointers.part(0, 1, FAR) - starts).max(0);
    let positions = (rows + 1).range();

    // Runtimes disagree about NaN in Max and Min, so those are spelled out.
    let combine = |first: Expr<'b>, next: Expr<'b>| {
        let first_if = |wins: Expr<'b>| b.select(wins.or(first.unary("IsNaN")), first, next);
        let sum = first + next;
        b.choose(reduction, [sum, sum, first_if(first.greater(next)), first_if(first.less(next))])
    };
    let zeros = b.floats(&[0.0]).expand(b.concat(&[starts.length(0), table.length(1)]));
    let initial = [table, zeros, starts, lengths, b.scalar(1)];
    let trips = (rows + 1).digits_below(2);
    let ([_, totals, ..], []) = b.repeat(trips, initial, |_, [table, totals, at, digits, run]| {
        let (found, digit) = (table.gather(0, at), digits - digits / 2 * 2);
        let merged = b.select(at.equal(starts).unsqueeze(&[1]), found, combine(totals, found));
        let totals = b.select(digit.equal(1).unsqueeze(&[1]), merged, totals);
        let doubled = combine(table, table.gather(0, (positions + run).min(rows)));
        ([doubled, totals, at + digit * run, digits / 2, run * 2], [])
    });

    let means = totals / lengths.max(1).float().unsqueeze(&[1]);
    let shape = b.concat(&[starts.length(0), data.shape().part(0, 1, FAR)]);
    vec![b.choose(reduction, [totals, means, totals, totals]).reshape(shape).cast_like(data)]
}
