use trtmend_sdk::ir::graph::Element::Int32;
use trtmend_sdk::{Builder, Expr, Operands};

use super::Settings;
use crate::common::order::order_of_keys;
use crate::common::sparse::{cell_count, cell_numbers, columns, triples};

/// A binary search among the sorted cells, for all taps and sites at once.
pub fn write<'b>(b: &'b Builder, call: &Operands<'b>) -> Vec<Expr<'b>> {
    let [coordinates, sites] = call.inputs();
    let Settings { grid, kernel, stride, padding, dilation, transposed } = call.attributes();
    let (cells, outside) = (cell_numbers(columns(b, coordinates), grid), cell_count(grid));
    // The last entry is greater than or equal to all that is searched for.
    let cells = b.concat(&[cells, outside]);
    let order = order_of_keys(b, cells, outside.min(i64::from(i32::MAX) - 1) + 1);
    let [sorted, rows] = [cells.gather(0, order), order].map(|it| it.cast(Int32));

    let (sites, taps) = (columns(b, sites), triples([0, 1, 2].map(|it| kernel.element(it))));
    let [z, y, x] = [0, 1, 2].map(|axis| {
        let (at, stride) = (sites[axis + 1], stride.element(axis));
        let shift = taps[axis] * dilation.element(axis) - padding.element(axis);
        let coarse = (at - shift) / stride;
        b.choose(
            transposed,
            [at * stride + shift, b.select((coarse * stride + shift).equal(at), coarse, -1)],
        )
    });
    let wanted = cell_numbers([sites[0], z, y, x], grid).cast(Int32);

    let first = b.ints(&[0]).cast(Int32).expand(wanted.shape());
    let (trips, length) = (cells.length(0).digits_below(2), cells.length(0).item());
    let ([first, _], []) = b.repeat(trips, [first, length], |_, [first, length]| {
        let half = length / 2;
        let is_beyond = sorted.gather(0, first + (half - 1).max(0).cast(Int32)).less(wanted);
        ([b.select(is_beyond, first + half.cast(Int32), first), length - half], [])
    });
    let is_found = sorted.gather(0, first).equal(wanted).and(wanted.less(outside.cast(Int32)));
    vec![b.select(is_found, rows.gather(0, first), b.scalar(-1).cast(Int32))]
}
