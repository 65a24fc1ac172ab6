use trtmend_sdk::ir::graph::Element;
use trtmend_sdk::{Builder, Expr, Operands};

use crate::common::order::{order_of_rows, without_nan};
use crate::common::rows::{compact, with_zero_row};

pub fn write<'b>(b: &'b Builder, call: &Operands<'b>) -> Vec<Expr<'b>> {
    Sorted::new(b, call).outputs.into()
}

/// The rows in ascending order, with those that the mask drops at the end.
pub struct Sorted<'b> {
    /// Their positions in the input.
    pub order: Expr<'b>,
    pub is_kept: Expr<'b>,
    /// Whether a row is kept, and differs from the one before.
    pub is_unique: Expr<'b>,
    pub outputs: [Expr<'b>; 2],
}

impl<'b> Sorted<'b> {
    pub fn new(b: &'b Builder, call: &Operands<'b>) -> Self {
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
        let is_kept = is_kept.gather(0, order);
        let is_unique = is_new.and(is_kept);

        let sources = compact(b, order, is_unique.unsqueeze(&[0]), length, length).reshape(length);
        let outputs =
            [with_zero_row(b, rows).gather(0, sources), sources.less(length).cast_like(mask)];
        Self { order, is_kept, is_unique, outputs }
    }
}
