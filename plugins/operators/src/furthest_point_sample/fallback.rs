use trtmend_sdk::ir::graph::Element::Int32;
use trtmend_sdk::{Builder, Expr, Operands};

use super::{FIRST_GAP, NEAR_ORIGIN, Settings};
use crate::common::distances::{coordinates, padded, squared_length};

/// The gap of a point that is skipped. It wins only as point 0, when all have it.
const NEVER: f32 = -1.0;

pub fn write<'b>(b: &'b Builder, call: &Operands<'b>) -> Vec<Expr<'b>> {
    let [points] = call.inputs();
    picks(b, points, call)
}

pub fn picks<'b>(b: &'b Builder, points: Expr<'b>, call: &Operands<'b>) -> Vec<Expr<'b>> {
    let Settings { samples, skip_near_origin: skips } = call.attributes();
    // One more point, which is skipped, gives an empty cloud a point 0.
    let end = points.length(1);
    let cloud = coordinates(b, padded(b, points, b.ints(&[1])));
    let indices = (end + 1).range();
    let is_near_origin = squared_length(cloud).less(b.choose(skips, [0.0, NEAR_ORIGIN]));
    let gaps = b.select(is_near_origin, NEVER, b.select(indices.less(end), FIRST_GAP, NEVER));

    let starts = (points.length(0).range() * (end + 1)).unsqueeze(&[1]).cast(Int32);
    let flat = cloud.map(|axis| axis.reshape(b.ints(&[-1])));
    let (first, indices, end) =
        (starts * b.scalar(0).cast(Int32), indices.cast(Int32), end.cast(Int32));
    let (_, [picks]) = b.repeat(samples, [gaps, first], |_, [gaps, pick]| {
        let row = starts + pick;
        let distances = squared_length([0, 1, 2].map(|it| cloud[it] - flat[it].gather(0, row)));
        let gaps = b.select(distances.less(gaps), distances, gaps);
        // ArgMax would leave ties to the runtime.
        let is_widest = gaps.equal(gaps.reduce("ReduceMax", &[1], true));
        ([gaps, b.select(is_widest, indices, end).reduce("ReduceMin", &[1], true)], [pick])
    });
    vec![picks.transpose(&[1, 0, 2]).flatten(1)]
}
