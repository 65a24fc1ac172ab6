use trtmend_sdk::{Builder, Expr, Operands};

use crate::common::bilinear::corners;
use crate::common::query_chunks::in_chunks;
use crate::common::rows::with_zero_row;

/// Many queries are taken in chunks, since each has a row of `value` for every point.
pub fn write<'b>(b: &'b Builder, call: &Operands<'b>) -> Vec<Expr<'b>> {
    let [value, shapes, starts, locations, weights] = call.inputs();
    let [batch, queries, heads, levels, points] = [0, 1, 2, 3, 4].map(|axis| weights.length(axis));
    let (taps, channels) = (heads * levels * points, value.length(3));
    let table = with_zero_row(b, value.float().flatten(3));
    let joined = b.join(5, &[locations.float(), weights.float().unsqueeze(&[5])]);
    let joined = joined.shaped(&[batch, queries, taps * 3]);
    let [sums] = in_chunks(b, joined, [taps * channels, heads * channels], |chunk| {
        let count = chunk.length(1);
        let chunk = chunk.shaped(&[batch, count, heads, levels, points, b.ints(&[3])]);
        let sums = attend(b, [value, table, shapes, starts], chunk);
        [sums.shaped(&[batch, count, heads * channels])]
    });
    vec![sums.shaped(&[batch, queries, heads, channels]).cast_like(value)]
}

/// One Gather for each corner. The last axis of `taps` has x, y and the weight.
fn attend<'b>(b: &'b Builder, maps: [Expr<'b>; 4], taps: Expr<'b>) -> Expr<'b> {
    let [value, table, shapes, starts] = maps;
    let [batch, rows, heads] = [0, 1, 2].map(|axis| value.length(axis));
    let weights = taps.gather(5, b.scalar(2));

    // These broadcast to (B, Q, H, L, P).
    let [height, width] =
        [0, 1].map(|it| shapes.long().gather(1, b.ints(&[it])).clamp(0, rows + 1));
    let starts = starts.long().unsqueeze(&[1]).clamp(-1, rows);
    let is_sound = starts.greater(-1).and((height * width).less(rows + 1));
    let first = (batch.range() * rows * heads).spread(0, 5) + heads.range().spread(2, 5);
    let position = [(0, width), (1, height)]
        .map(|(entry, side)| taps.gather(5, b.scalar(entry)) * side.float() - 0.5);

    let [one, two, three, four] = corners(position, [width, height]).map(|corner| {
        let row = starts + corner.pixel;
        let exists = corner.is_inside.and(is_sound).and(row.less(rows));
        let channels = table.gather(0, b.select(exists, first + row * heads, batch * rows * heads));
        let weight = b.select(exists, weights * corner.weight, 0.0);
        (channels * weight.unsqueeze(&[5])).reduce("ReduceSum", &[3, 4], false)
    });
    one + two + three + four
}
