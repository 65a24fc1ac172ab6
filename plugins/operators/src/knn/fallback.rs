use trtmend_sdk::ir::graph::Element::Int32;
use trtmend_sdk::{Builder, Expr, Operands};

use super::Settings;
use crate::common::distances::{padded, squared_distances};

pub fn write<'b>(b: &'b Builder, call: &Operands<'b>) -> Vec<Expr<'b>> {
    let [points, queries] = call.inputs();
    let Settings { k, squared } = call.attributes();
    nearest(b, points, queries, k.unsqueeze(&[0]), squared)
}

pub fn nearest<'b>(
    b: &'b Builder,
    points: Expr<'b>,
    queries: Expr<'b>,
    k: Expr<'b>,
    squared: Expr<'b>,
) -> Vec<Expr<'b>> {
    let points = padded(b, points, k);
    let all = squared_distances(b, points, queries);
    let all = b.select(all.less(f32::INFINITY), all, f32::INFINITY);
    let [distances, some_indices] = all.least(2, k);

    // TopK may break ties in any way. At the last distance, that decides which points it takes.
    let last = |row: Expr<'b>| row.slice(2, k - 1, k);
    let end = points.length(1);
    let tied = b.select(all.equal(last(distances)), end.range().cast(Int32), end.cast(Int32));
    let [tied, _] = tied.least(2, k);

    // Before it, only their order. Sort by how many are nearer, and then by index.
    let nearer = distances.unsqueeze(&[2]).less(distances.unsqueeze(&[3])).cast(Int32).sum(3);
    let rank = nearer.long() * (end + 1);
    let certain = rank + b.select(distances.less(last(distances)), some_indices, end);
    let [keys, _] = b.join(2, &[certain, last(rank) + tied.long()]).least(2, k);
    let indices = b.select(distances.less(f32::INFINITY), keys - rank, 0);

    let distances = b.choose(squared, [distances.unary("Sqrt"), distances]);
    vec![distances.cast_like(queries), indices.cast(Int32)]
}
