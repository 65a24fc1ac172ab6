use trtmend_sdk::ir::graph::Element::Int32;
use trtmend_sdk::{Builder, Expr, Operands};

use super::Settings;
use crate::common::order::{order_of_rows, without_nan};

/// Float16 holds every whole number up to this.
const EXACT: i64 = 2048;

/// All rows are sorted as one, by their number first. A descending sort is the ascending one of the
/// reversed row, reversed.
pub fn write<'b>(b: &'b Builder, call: &Operands<'b>) -> Vec<Expr<'b>> {
    let ([keys], Settings { descending }) = (call.inputs(), call.attributes());
    let (length, total) = (keys.length(1), keys.length(0) * keys.length(1));
    let positions = length.range();
    let turned = b.choose(descending, [positions, length - 1 - positions]);
    let column = keys.gather(1, turned).shaped(&[total, b.ints(&[1])]);
    let row = (total.range() / length.max(1)).unsqueeze(&[1]);
    let digits = [row / EXACT, row.remainder(EXACT)].map(|it| it.cast_like(keys));
    let order = order_of_rows(b, b.join(1, &[digits[0], digits[1], without_nan(b, column)]));
    let order =
        turned.gather(0, order.remainder(length.max(1))).reshape(keys.shape()).gather(1, turned);
    let starts = keys.length(0).range().unsqueeze(&[1]) * length;
    vec![keys.reshape(total).gather(0, starts + order), order.cast(Int32)]
}
