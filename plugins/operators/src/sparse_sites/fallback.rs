use trtmend_sdk::ir::graph::Element::Int32;
use trtmend_sdk::{Builder, Expr, Operands};

use super::Settings;
use crate::common::order::order_of_keys;
use crate::common::rows::compact;
use crate::common::sparse::{are_inside, cell_count, cell_numbers, columns, triples};

/// Lists the cells that each input may reach, as the kernel does, and keeps the distinct ones.
pub fn write<'b>(b: &'b Builder, call: &Operands<'b>) -> Vec<Expr<'b>> {
    let [coordinates, room] = call.inputs();
    let Settings { grid, output_grid, kernel, stride, padding, dilation, transposed } =
        call.attributes();
    let (inputs, outside, capacity) =
        (columns(b, coordinates), cell_count(output_grid), room.length(0));
    let extent = |axis| (kernel.element(axis) - 1) * dilation.element(axis);
    let each = [0, 1, 2]
        .map(|it| b.choose(transposed, [extent(it) / stride.element(it) + 1, kernel.element(it)]));
    let steps = triples(each);
    let [z, y, x] = [0, 1, 2].map(|axis| {
        let [stride, padding, dilation] = [stride, padding, dilation].map(|it| it.element(axis));
        let (at, step) = (inputs[axis + 1], steps[axis]);
        let coarse = (at + padding) / stride - step;
        let offset = at + padding - coarse * stride;
        let is_tap = offset.remainder(dilation).equal(0).and(offset.at_most(extent(axis)));
        b.choose(
            transposed,
            [b.select(is_tap, coarse, -1), at * stride - padding + step * dilation],
        )
    });
    let item = b.select(are_inside(inputs, grid), inputs[0], -1);
    let reached = cell_numbers([item, z, y, x], output_grid);
    let cells = b.concat(&[reached.reshape(reached.length(0) * reached.length(1)), outside]);

    let sorted = cells.gather(0, order_of_keys(b, cells, outside.min(i64::from(i32::MAX) - 1) + 1));
    let previous = b.concat(&[b.ints(&[-1]), sorted]).part(0, 0, -1);
    let is_new = sorted.greater(previous).and(sorted.less(outside));
    let cells =
        compact(b, sorted, is_new.unsqueeze(&[0]), capacity, b.ints(&[-1])).reshape(capacity);

    let [_, depth, height, width] = [0, 1, 2, 3].map(|it| output_grid.element(it));
    let (row, plane) = (cells / width, cells / (width * height));
    let sites =
        [plane / depth, plane.remainder(depth), row.remainder(height), cells.remainder(width)];
    let sites = b.stack(1, &sites.map(|it| b.select(cells.less(0), -1, it)));
    vec![sites.cast(Int32), is_new.cast(Int32).reduce("ReduceSum", &[0], true)]
}
