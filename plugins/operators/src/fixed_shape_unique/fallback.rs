use trtmend_sdk::ir::graph::Element;
use trtmend_sdk::{Builder, Expr, Operands};

use crate::common::order::{order_of_rows, without_nan};
use crate::common::rows::{compact, with_zero_row};

pub fn write<'b>(b: &'b Builder, call: &Operands<'b>) -> Vec<Expr<'b>> {
    let [rows, mask] = call.inputs();
    let is_kept = mask.cast(Element::Bool);
    let length = rows.length(0);
    let is_dropped = (!is_kept).cast_like(rows).unsqueeze(&[1]);
    let keys = b.join(1, &[is_dropped, without_nan(b, rows)]);
    let order = order_of_rows(b, keys);

    let positions = length.range();
    let is_first = positions.equal(0);
    let sorted = rows.gather(0, order);
    let previous = sorted.gather(0, b.select(is_first, 0, positions - 1));
    let is_new = is_first.or((!sorted.equal(previous)).any(1));
    let is_unique = is_new.and(is_kept.gather(0, order)).unsqueeze(&[0]);

    let sources = compact(b, order, is_unique, length, length).reshape(length);
    vec![with_zero_row(b, rows).gather(0, sources), sources.less(length).cast_like(mask)]
}
