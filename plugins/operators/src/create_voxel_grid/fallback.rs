use trtmend_sdk::ir::graph::Element;
use trtmend_sdk::ir::infer::FAR;
use trtmend_sdk::{Builder, Expr, Operands};

use super::Settings;
use crate::common::order::order_of_keys;
use crate::common::rows::{batch_rows_columns, compact, with_zero_row};

/// Finds the row of features that owns each cell, and gathers those rows.
pub fn write<'b>(b: &'b Builder, call: &Operands<'b>) -> Vec<Expr<'b>> {
    let [features, indices, features_mask, indices_mask] = call.inputs();
    let Settings { grid_shape, wrap_negative, channels_first } = call.attributes();
    let [batch, rows, channels] = batch_rows_columns(b, features);
    let [_, index_rows, columns] = batch_rows_columns(b, indices);
    let has_features = features_mask.cast(Element::Bool).shaped(&[batch, rows]);
    let has_index = indices_mask.cast(Element::Bool).shaped(&[batch, index_rows]);
    let item = batch.range().unsqueeze(&[1]);
    let cells = grid_shape.unsqueeze(&[0]).product(1);
    let (no_row, no_cell) = (batch * rows, batch * cells);

    let kept_rows = compact(b, item * rows + rows.range(), has_features, index_rows, no_row);
    let rank = has_index.running_count(1).long() - 1;
    let source = kept_rows.reshape(batch * index_rows);
    let source = source.gather(0, item * index_rows + b.select(has_index, rank, 0));

    let indices = indices.long().shaped(&[batch, index_rows, columns]);
    let (cell, is_inside) = locate(b, indices, grid_shape, wrap_negative);
    let writes = has_index.and(is_inside).and(source.less(no_row));
    let cell = b.select(writes, item * cells + cell, no_cell);
    let [cell, source] = [cell, source].map(|it| it.reshape(batch * index_rows));

    // A scatter may keep any duplicate, so only the last row for each cell takes part.
    let order = order_of_keys(b, cell, no_cell + 1);
    let sorted = cell.gather(0, order);
    let following = b.concat(&[sorted, no_cell]).part(0, 1, FAR);
    let places = b.select(sorted.equal(following), no_cell, sorted);
    let owners = no_row.expand(no_cell + 1).place(places, source.gather(0, order));
    let owners = owners.before(0, no_cell).shaped(&[batch, cells]);
    let grid = with_zero_row(b, features.shaped(&[no_row, channels])).gather(0, owners);

    let (last, first) = (b.concat(&[grid_shape, channels]), b.concat(&[channels, grid_shape]));
    let shape = [features.shape().part(0, 0, -2), b.choose(channels_first, [last, first])];
    let grid = match channels_first.fact().int() {
        Some(0) => grid,
        Some(_) => grid.transpose(&[0, 2, 1]),
        None => {
            // Transposing a single row moves nothing.
            let matrices = [[b.ints(&[1]), cells * channels], [cells, channels]];
            let matrix = b.choose(channels_first, matrices.map(|it| b.concat(&it)));
            grid.shaped(&[batch, matrix]).transpose(&[0, 2, 1])
        }
    };
    vec![grid.shaped(&shape)]
}

/// For indices (batch, rows, columns): each row's cell in row-major order, and whether it has one.
fn locate<'b>(
    b: &'b Builder,
    indices: Expr<'b>,
    grid_shape: Expr<'b>,
    wrap_negative: Expr<'b>,
) -> (Expr<'b>, Expr<'b>) {
    let rank = grid_shape.length(0);
    let given = indices.before(2, rank);
    let wrapped = given.counted_from_front(grid_shape);
    let index = b.choose(wrap_negative, [given, wrapped]);
    let fits = index.is_index_within(grid_shape);

    let axes = rank.range();
    let strides = b.select(axes.greater(axes.unsqueeze(&[1])), grid_shape, 1).product(1);
    ((b.select(fits, index, 0) * strides).sum(2), fits.all(2))
}
