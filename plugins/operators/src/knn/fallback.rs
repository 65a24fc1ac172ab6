use trtmend_sdk::ir::graph::Element::Int32;
use trtmend_sdk::{Builder, Expr, Operands};

use super::Settings;
use crate::common::distances::{coordinates, padded, squared_distances};
use crate::common::query_chunks::in_chunks;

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
    let (end, points) = (points.length(1), coordinates(b, points));
    let (positions, slots) = (end.range().cast(Int32), k.range());

    let [distances, indices] = in_chunks(b, queries, [end.max(k * k), k], |queries| {
        let all = squared_distances(points, coordinates(b, queries));
        let all = b.select(all.less(f32::INFINITY), all, f32::INFINITY);
        let [distances, some_indices] = all.least(2, k);

        // TopK may break ties in any way. At the last distance, that decides which points it takes.
        let last = distances.slice(2, k - 1, k);
        let [tied, _] = b.select(all.equal(last), positions, end.cast(Int32)).least(2, k);
        let nearer = how_many_are_less(distances);
        let first_tied = tied.gather_elements(2, slots - nearer);
        let taken = b.select(distances.less(last), some_indices.cast(Int32), first_tied);

        // Before it, only their order. Sort by how many are nearer, and then by index.
        let [_, order] = (nearer * k + how_many_are_less(taken)).float().least(2, k);
        let none = b.scalar(0).cast(Int32);
        [distances, b.select(distances.less(f32::INFINITY), taken.gather_elements(2, order), none)]
    });
    let distances = b.choose(squared, [distances.unary("Sqrt"), distances]);
    vec![distances.cast_like(queries), indices]
}

/// For each element of (B, M, K), how many in its row are less.
fn how_many_are_less(rows: Expr) -> Expr {
    rows.unsqueeze(&[2]).less(rows.unsqueeze(&[3])).cast(Int32).sum(3).long()
}
