use trtmend_sdk::ir::graph::Element::Int32;
use trtmend_sdk::{Builder, Expr, Operands};

use super::Settings;
use crate::common::distances::{coordinates, padded, squared_distances};
use crate::common::query_chunks::in_chunks;

pub fn write<'b>(b: &'b Builder, call: &Operands<'b>) -> Vec<Expr<'b>> {
    vec![indices(b, call.inputs(), call)]
}

pub fn indices<'b>(
    b: &'b Builder,
    [points, queries]: [Expr<'b>; 2],
    call: &Operands<'b>,
) -> Expr<'b> {
    let Settings { samples, radius, min_radius, padding, inclusive, squared } = call.attributes();

    let [inner, outer] = [min_radius, radius].map(|it| b.choose(squared, [it * it, it]));
    let samples = samples.unsqueeze(&[0]);

    // TopK needs rows of at least `samples`. An added point's index is past the end: a miss.
    let extended = padded(b, points, samples);
    let (end, extended) = (extended.length(1), coordinates(b, extended));
    let (positions, miss) = (end.range().cast(Int32), points.length(1).cast(Int32));
    // Nothing equals -1, and a choice between scalars costs less than one between matrices.
    let edge = b.choose(inclusive, [b.scalar(-1.0), outer]);

    let [hits] = in_chunks(b, queries, [end, samples], |queries| {
        let distances = squared_distances(extended, coordinates(b, queries));
        let mut is_hit = distances.less(outer);
        if inclusive.fact().int() != Some(0) {
            is_hit = is_hit.or(distances.equal(edge));
        }
        if min_radius.fact().floats() != Some(vec![0.0]) {
            let is_too_near = distances.less(inner).and(distances.greater(0.0));
            is_hit = is_hit.and(!is_too_near);
        }
        let [hits, _] = b.select(is_hit, positions, miss).least(2, samples);
        [hits]
    });
    let first = hits.part(2, 0, 1);
    let [zero, minus_one] = [0, -1].map(|it| b.scalar(it).cast(Int32));
    let filler = b.choose(padding, [b.select(first.less(miss), first, zero), minus_one]);
    b.select(hits.less(miss), hits, filler)
}
