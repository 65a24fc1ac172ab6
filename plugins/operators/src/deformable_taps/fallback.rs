use trtmend_sdk::{Builder, Expr, Operands};

use super::Settings;
use crate::common::bilinear::corners;
use crate::common::features::weighted_sum;

pub fn write<'b>(b: &'b Builder, call: &Operands<'b>) -> Vec<Expr<'b>> {
    let [input, offset, mask] = call.inputs();
    let Settings { kernel, stride, padding, dilation } = call.attributes();
    let [batch, channels, height, width] = [0, 1, 2, 3].map(|axis| input.length(axis));
    let [taps, rows, columns] = [1, 2, 3].map(|axis| mask.length(axis));

    // These broadcast to the mask's shape.
    let (numbers, in_row) = (taps.range().spread(1, 4), kernel.element(1));
    let along = |axis: usize, pixels: Expr<'b>, tap: Expr<'b>| {
        let first =
            pixels.range().spread(axis + 2, 4) * stride.element(axis) - padding.element(axis);
        (first + tap * dilation.element(axis)).float()
            + offset.float().gather(2, b.scalar(axis as i64))
    };
    let position = [along(1, columns, numbers.remainder(in_row)), along(0, rows, numbers / in_row)];
    let features = input.float().shaped(&[batch, channels, height * width]);
    let listed = |it: Expr<'b>| it.shaped(&[batch, taps * rows * columns, b.ints(&[1])]);
    // One corner at a time, since all four would take four times the memory.
    let [one, two, three, four] = corners(position, [width, height]).map(|it| {
        let pixels = listed(b.select(it.is_inside, it.pixel, -1));
        let weights = listed(b.select(it.is_inside, it.weight * mask.float(), 0.0));
        weighted_sum(b, features, pixels, weights)
    });
    let samples = (one + two + three + four).cast_like(input);
    vec![samples.shaped(&[batch, channels, taps, rows, columns])]
}
