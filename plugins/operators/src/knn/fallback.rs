use trtmend_sdk::ir::graph::Element::Int32;
use trtmend_sdk::ir::infer::FAR;
use trtmend_sdk::{Builder, Expr, Operands};

use super::Settings;
use crate::common::distances::{coordinates, padded, squared_distances};
use crate::common::query_chunks::in_chunks;

pub fn write<'b>(b: &'b Builder, call: &Operands<'b>) -> Vec<Expr<'b>> {
    let [points, queries] = call.inputs();
    let Settings { k, squared } = call.attributes();
    let is_spatial = points.length(2).fact().int() == Some(3);
    nearest(b, [points, queries], is_spatial, k.unsqueeze(&[0]), squared)
}

/// (B, N, D) with zeros after its coordinates, so that it has at least four.
fn with_four_or_more<'b>(b: &'b Builder, points: Expr<'b>) -> Expr<'b> {
    let dimensions = points.length(2);
    let zeros =
        b.floats(&[0.0]).expand(b.concat(&[points.length(0), points.length(1), b.ints(&[1])]));
    b.join(2, &[points, zeros]).gather(2, dimensions.max(4).range().min(dimensions))
}

pub fn nearest<'b>(
    b: &'b Builder,
    [points, queries]: [Expr<'b>; 2],
    is_spatial: bool,
    k: Expr<'b>,
    squared: Expr<'b>,
) -> Vec<Expr<'b>> {
    let widened = |it| if is_spatial { it } else { with_four_or_more(b, it) };
    let points = widened(padded(b, points, k));
    let (end, first_three) = (points.length(1), coordinates(b, points));
    let width = if is_spatial { end } else { end * points.length(2) };
    let (positions, slots) = (end.range().cast(Int32), k.range());

    let [distances, indices] = in_chunks(b, queries, [width.max(k * k), k], |queries| {
        let queries = widened(queries);
        let mut all = squared_distances(first_three, coordinates(b, queries));
        if !is_spatial {
            let further =
                points.part(2, 3, FAR).unsqueeze(&[1]) - queries.part(2, 3, FAR).unsqueeze(&[2]);
            all = all + (further * further).sum(3);
        }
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
