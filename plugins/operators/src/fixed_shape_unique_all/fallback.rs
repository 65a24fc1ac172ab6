use trtmend_sdk::ir::graph::Element::Int32;
use trtmend_sdk::ir::infer::FAR;
use trtmend_sdk::{Builder, Expr, Operands};

use crate::common::rows::compact;
use crate::fixed_shape_unique::fallback::Sorted;

pub fn write<'b>(b: &'b Builder, call: &Operands<'b>) -> Vec<Expr<'b>> {
    let Sorted { order, is_kept, is_unique, outputs: [unique, valid] } = Sorted::new(b, call);
    let (length, positions) = (order.length(0), order.length(0).range());
    let groups = b.select(is_kept, is_unique.running_count(0).long() - 1, -1);
    let inverse = positions.place(order, groups);

    // A group ends where the next starts, and the last with the kept rows.
    let kept = b.concat(&[is_kept.long(), b.ints(&[0])]).sum(0);
    let starts =
        compact(b, positions, is_unique.unsqueeze(&[0]), length + 1, kept).reshape(length + 1);
    let counts = starts.part(0, 1, FAR) - starts.part(0, 0, -1);
    vec![unique, valid, inverse.cast(Int32), counts.cast(Int32)]
}
