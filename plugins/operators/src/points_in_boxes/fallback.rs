use trtmend_sdk::ir::graph::Element::Int32;
use trtmend_sdk::{Builder, Expr, Operands};

use super::Settings;
use crate::common::boxes::is_no_more;
use crate::common::boxes::kernel::LARGEST_ANGLE;
use crate::common::distances::{coordinates, padded};
use crate::common::query_chunks::in_chunks;

pub fn write<'b>(b: &'b Builder, call: &Operands<'b>) -> Vec<Expr<'b>> {
    let ([points, boxes], Settings { margin }) = (call.inputs(), call.attributes());
    // One more box, which holds nothing, keeps the axis from being empty.
    let (one, none) = (b.ints(&[1]), boxes.length(1));
    let boxes = padded(b, boxes, one).unsqueeze(&[1]);
    let [x, y, z, dx, dy, dz, heading] =
        [0, 1, 2, 3, 4, 5, 6].map(|it| boxes.gather(3, b.scalar(it)));
    let (is_sound, numbers) = (heading.abs().less(LARGEST_ANGLE), (none + 1).range().cast(Int32));
    let [cos, sin] = ["Cos", "Sin"].map(|it| b.select(is_sound, heading, 0.0).unary(it));

    let [first] = in_chunks(b, points, [none + 1, one], |points| {
        let own = coordinates(b, points).map(|it| it.unsqueeze(&[2]));
        let [x, y, z] = [own[0] - x, own[1] - y, own[2] - z];
        let is_within = |offset: Expr<'b>, side: Expr<'b>| offset.abs().less(side * 0.5 + margin);
        let is_inside = is_within(x * cos + y * sin, dx).and(is_within(y * cos - x * sin, dy));
        let is_inside = is_inside.and(is_no_more(z.abs(), dz * 0.5)).and(is_sound);
        [b.select(is_inside, numbers, none.cast(Int32)).reduce("ReduceMin", &[2], true)]
    });
    let first = first.squeeze(&[2]);
    vec![b.select(first.less(none.cast(Int32)), first, b.scalar(-1).cast(Int32))]
}
