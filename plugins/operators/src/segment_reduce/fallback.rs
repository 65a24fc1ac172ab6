use trtmend_sdk::ir::infer::FAR;
use trtmend_sdk::{Builder, Expr, Operands};

use super::Settings;
use crate::common::rows::combined_runs;

pub fn write<'b>(b: &'b Builder, call: &Operands<'b>) -> Vec<Expr<'b>> {
    let [data, pointers] = call.inputs();
    let Settings { reduction } = call.attributes();
    let rows = data.length(0);
    let pointers = pointers.long().clamp(0, rows);
    let starts = pointers.part(0, 0, -1);
    let lengths = (pointers.part(0, 1, FAR) - starts).max(0);

    // Runtimes disagree about NaN in Max and Min, so those are spelled out.
    let combine = |first: Expr<'b>, next: Expr<'b>| {
        let first_if = |wins: Expr<'b>| b.select(wins.or(first.unary("IsNaN")), first, next);
        let sum = first + next;
        b.choose(reduction, [sum, sum, first_if(first.greater(next)), first_if(first.less(next))])
    };
    let totals = combined_runs(b, data.float().flatten(1), [starts, lengths], rows, combine);

    let means = totals / lengths.max(1).float().unsqueeze(&[1]);
    let shape = b.concat(&[starts.length(0), data.shape().part(0, 1, FAR)]);
    vec![b.choose(reduction, [totals, means, totals, totals]).reshape(shape).cast_like(data)]
}
