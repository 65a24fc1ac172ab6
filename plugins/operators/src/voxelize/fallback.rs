use trtmend_sdk::ir::graph::Element;
use trtmend_sdk::{Builder, Expr, Operands};

use super::Settings;
use crate::common::order::order_of_keys;
use crate::common::rows::{batch_rows_columns, compact, with_zero_row};

/// Sorted by cell, the points of a voxel are a run, which starts with the one that came first.
pub fn write<'b>(b: &'b Builder, call: &Operands<'b>) -> Vec<Expr<'b>> {
    let [input, mask] = call.inputs();
    let Settings { voxel_size, point_cloud_range: range, max_num_points, max_voxels } =
        call.attributes();
    let [max_points, max_voxels] = [max_num_points, max_voxels].map(|it| it.unsqueeze(&[0]));
    let [batch, length, features] = batch_rows_columns(b, input);
    let (total, clouds) = (batch * length, b.concat(&[batch, length]));
    let points = input.shaped(&[total, features]);

    let (low, high) = (range.part(0, 0, 3), range.part(0, 3, 6));
    let grid = ((high - low) / voxel_size + 0.5).floor();
    let position = ((points.part(1, 0, 3).float() - low) / voxel_size).floor();
    let fits = position.greater(-1.0).and(position.less(grid));
    let is_inside = mask.cast(Element::Bool).reshape(total).and(fits.all(1));
    let xyz = b.select(fits, position, 0.0).long();

    let grid = grid.long();
    let (width, height) = (grid.element(0), grid.element(1));
    let cells = grid.unsqueeze(&[0]).product(1);
    let cell = (xyz * b.concat(&[b.ints(&[1]), width, width * height])).sum(1);
    let cell = (cell.reshape(clouds) + batch.range().unsqueeze(&[1]) * cells).reshape(total);
    let no_cell = batch * cells;
    let cell = b.select(is_inside, cell, no_cell);

    let order = order_of_keys(b, cell, no_cell + 1);
    let sorted = cell.gather(0, order);
    let previous = b.concat(&[b.ints(&[-1]), sorted]).before(0, total);
    let positions = total.range();
    let starts_run = sorted.greater(previous).and(sorted.less(no_cell));
    let run_of_point = positions.place(order, b.select(starts_run, positions, total));
    let run_of_point = run_of_point.reshape(clouds);
    let runs = compact(b, run_of_point, run_of_point.less(total), max_voxels, total);

    // Position `total` stands for no point, in a cell that no run has.
    let (sorted, order) = (b.concat(&[sorted, b.ints(&[-1])]), b.concat(&[order, total]));
    let slots = runs.unsqueeze(&[2]) + max_points.range();
    let slots = b.select(slots.less(total), slots, total);
    let is_in_run = sorted.gather(0, slots).equal(sorted.gather(0, runs).unsqueeze(&[2]));
    let sources = b.select(is_in_run, order.gather(0, slots), total);

    let zyx = xyz.gather(1, b.ints(&[2, 1, 0])).cast(Element::Int32);
    let count = |it: Expr<'b>, axis| it.less(total).cast(Element::Int32).sum(axis);
    let leading = input.shape().part(0, 0, -2);
    let shape = |rest: &[Expr<'b>]| b.concat(&[&[leading, max_voxels], rest].concat());
    vec![
        with_zero_row(b, points).gather(0, sources).reshape(shape(&[max_points, features])),
        with_zero_row(b, zyx).gather(0, order.gather(0, runs)).reshape(shape(&[b.ints(&[3])])),
        count(sources, 2).reshape(shape(&[])),
        count(runs, 1),
    ]
}
