use trtmend_sdk::{Builder, Expr, Operands};

use crate::common::bilinear::corners;
use crate::common::rows::with_zero_row;

/// One Gather for each corner, so that no tensor is larger than GridSample's results would be.
pub fn write<'b>(b: &'b Builder, call: &Operands<'b>) -> Vec<Expr<'b>> {
    let [value, shapes, starts, locations, weights] = call.inputs();
    let [batch, rows, heads] = [0, 1, 2].map(|axis| value.length(axis));
    let table = with_zero_row(b, value.float().flatten(3));

    // These broadcast to (B, Q, H, L, P).
    let [height, width] =
        [0, 1].map(|it| shapes.long().gather(1, b.ints(&[it])).clamp(0, rows + 1));
    let starts = starts.long().unsqueeze(&[1]).clamp(-1, rows);
    let is_sound = starts.greater(-1).and((height * width).less(rows + 1));
    let first = (batch.range() * rows * heads).spread(0, 5) + heads.range().spread(2, 5);
    let position = [(0, width), (1, height)]
        .map(|(entry, side)| locations.float().gather(5, b.scalar(entry)) * side.float() - 0.5);

    let [one, two, three, four] = corners(position, [width, height]).map(|corner| {
        let row = starts + corner.pixel;
        let exists = corner.is_inside.and(is_sound).and(row.less(rows));
        let channels = table.gather(0, b.select(exists, first + row * heads, batch * rows * heads));
        let weight = b.select(exists, weights.float() * corner.weight, 0.0);
        (channels * weight.unsqueeze(&[5])).reduce("ReduceSum", &[3, 4], false)
    });
    vec![(one + two + three + four).cast_like(value)]
}
