use trtmend_sdk::{Builder, Expr, Operands};

use super::Settings;
use crate::common::rows::{combined_runs, with_zero_row};
use crate::scatter_reduce::{Reduction, reduce_into};

pub fn write<'b>(b: &'b Builder, call: &Operands<'b>) -> Vec<Expr<'b>> {
    let [depth, features, depth_indices, feature_indices, cells, starts, lengths] = call.inputs();
    let Settings { cell_count } = call.attributes();
    let (points, intervals, cell_count) = (cells.length(0), starts.length(0), cell_count.ravel());

    let factors =
        [(depth.unsqueeze(&[1]), depth_indices.long()), (features, feature_indices.long())];
    let [has_depth, has_pixel] = factors.map(|(table, at)| at.is_index_within(table.length(0)));
    let [weights, channels] = factors.map(|(table, at)| {
        with_zero_row(b, table.float())
            .gather(0, b.select(has_depth.and(has_pixel), at, table.length(0)))
    });

    let starts = b.select(starts.long().is_index_within(points), starts.long(), points);
    let lengths = lengths.long().clamp(0, points - starts);
    let own = b.concat(&[cells.long(), cell_count]).gather(0, starts);
    let claims = b.select(lengths.greater(0).and(own.greater(-1)), own, cell_count);
    let nobody = b.ints(&[0]).expand(cell_count).unsqueeze(&[1]);
    let numbers = (intervals.range() + 1).unsqueeze(&[1]);
    let owners =
        reduce_into(b, nobody, claims, numbers, b.scalar(Reduction::Max as i64)).squeeze(&[1]);

    let [starts, lengths] =
        [starts, lengths].map(|it| b.concat(&[b.ints(&[0]), it]).gather(0, owners));
    let sums =
        combined_runs(b, weights * channels, [starts, lengths], lengths.largest(0), |a, b| a + b);
    vec![sums.cast_like(features)]
}
