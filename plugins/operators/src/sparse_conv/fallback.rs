use trtmend_sdk::{Builder, Expr, Operands};

use super::Settings;
use crate::common::rows::with_zero_row;

/// One tap at a time, since the rows of all taps would take K times the memory.
pub fn write<'b>(b: &'b Builder, call: &Operands<'b>) -> Vec<Expr<'b>> {
    let ([features, table, weight, bias, residual], Settings { relu }) =
        (call.inputs(), call.attributes());
    let (rows, weight) = (with_zero_row(b, features.float()), weight.float().transpose(&[1, 2, 0]));
    let added = table.length(1).range().min(residual.length(0));
    let start = with_zero_row(b, residual.float()).gather(0, added) + bias.float();
    let ([sums], []) = b.repeat(table.length(0).item(), [start], |tap, [sums]| {
        let (sources, none) = (table.gather(0, tap).long(), features.length(0));
        let gathered = rows.gather(0, b.select(sources.is_index_within(none), sources, none));
        ([sums + gathered.matmul(weight.gather(0, tap))], [])
    });
    vec![b.choose(relu, [sums, sums.unary("Relu")]).cast_like(features)]
}
