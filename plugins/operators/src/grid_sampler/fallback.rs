use trtmend_sdk::ir::infer::FAR;
use trtmend_sdk::{Builder, Expr, Operands};

use super::{Interpolation, Settings};
use crate::common::features::weighted_sum;

/// Each sample is a weighted sum of pixels, and both the pixels and the weights split by axis.
pub fn write<'b>(b: &'b Builder, call: &Operands<'b>) -> Vec<Expr<'b>> {
    let [input, grid] = call.inputs();
    let Settings { interpolation_mode: mode, padding_mode: padding, align_corners } =
        call.attributes();
    // An image is a volume of depth 1.
    let depth_height_width = |lengths| {
        let three = b.concat(&[b.ints(&[1]), lengths]).part(0, -3, FAR);
        [0, 1, 2].map(|axis| three.element(axis))
    };
    let (batch, channels) = (input.length(0), input.length(1));
    let [depth, height, width] = depth_height_width(input.shape().part(0, 2, FAR));
    let (output_lengths, components) = (grid.shape().part(0, 1, -1), grid.shape().part(0, -1, FAR));
    let [output_depth, output_height, output_width] = depth_height_width(output_lengths);
    let (pixels, samples) = (depth * height * width, output_depth * output_height * output_width);

    let points = grid.float().shaped(&[batch, samples, components]);
    let along = |component, length, mode| {
        Axis { b, mode, padding, align_corners, length }.taps(points.gather(2, component))
    };
    let mut axes = vec![
        (along(b.ints(&[0]), width, mode), b.ints(&[1])),
        (along(b.ints(&[1]), height, mode), width),
    ];
    match input.fact().rank() {
        Some(4) => {}
        Some(_) => axes.push((along(b.ints(&[2]), depth, mode), width * height)),
        None => {
            // Along an image's depth there is one tap: the pixel nearest to the middle.
            let is_volume = components.equal(3);
            let mode = b.select(is_volume, mode, Interpolation::Nearest as i64);
            let z = b.select(is_volume, points.gather(2, components - 1), 0.0);
            axes.push((
                Axis { b, mode, padding, align_corners, length: depth }.taps(z),
                width * height,
            ));
        }
    }

    // Each axis's taps go on an axis of their own, so that broadcasting forms every combination.
    // A tap outside makes the whole index negative.
    let tap_axes = 2..2 + axes.len() as i64;
    let spread = |(own, (taps, stride)): (i64, (Taps<'b>, Expr<'b>))| {
        let others: Vec<_> = tap_axes.clone().filter(|&axis| axis != own).collect();
        let index = b.select(taps.is_inside, taps.pixel * stride, pixels * -1);
        (index.unsqueeze(&others), taps.weight.unsqueeze(&others), taps.count)
    };
    let combined =
        tap_axes.clone().zip(axes).map(spread).reduce(|x, y| (x.0 + y.0, x.1 * y.1, x.2 * y.2));
    let (indices, weights, count) = combined.expect("there are at least two axes");

    let taps_shape = b.concat(&[batch, samples, count]);
    let features = input.shaped(&[batch, channels, pixels]);
    let sums = weighted_sum(b, features, indices.reshape(taps_shape), weights.reshape(taps_shape));
    vec![sums.shaped(&[batch, channels, output_lengths])]
}

/// One spatial axis of the input.
struct Axis<'b> {
    b: &'b Builder<'b>,
    mode: Expr<'b>,
    padding: Expr<'b>,
    align_corners: Expr<'b>,
    length: Expr<'b>,
}

/// The pixels that each sample reads along one axis, as (batch, samples, `count`) tensors.
struct Taps<'b> {
    pixel: Expr<'b>,
    is_inside: Expr<'b>,
    weight: Expr<'b>,
    count: Expr<'b>,
}

impl<'b> Axis<'b> {
    fn taps(&self, coordinate: Expr<'b>) -> Taps<'b> {
        let (b, mode) = (self.b, self.mode);
        let size = self.length.float();
        let span = b.choose(self.align_corners, [size, size - 1.0]);
        let low = b.choose(self.align_corners, [-0.5, 0.0]);
        let pad = |position: Expr<'b>| {
            let (period, distance) = (span * 2.0, (position - low).abs());
            let phase = distance - (distance / period).floor() * period;
            let mirrored = phase.min(period - phase) + low;
            let free = b.choose(self.padding, [position, position, mirrored]);
            // Unlike Max, a comparison treats NaN alike in every runtime.
            let clamped = b.select(free.greater(0.0), free.min(size - 1.0), 0.0);
            b.choose(self.padding, [position, clamped, clamped])
        };

        // Bicubic pads each tap; the other modes pad the position.
        let unpadded = (coordinate + 1.0) * (span * 0.5) + low;
        let padded = pad(unpadded);
        let position = b.choose(mode, [padded, padded, unpadded]);
        let count = b.choose(mode, [2, 1, 4].map(|count| b.ints(&[count])));
        let offsets = b.floats(&[0.0, 1.0, -1.0, 2.0]).before(0, count);
        let around = position.floor() + offsets;
        let pixel = b.choose(mode, [around, self.round(position), pad(around)]);
        let is_inside = pixel.greater(-0.5).and(pixel.less(size));

        const A: f32 = -0.75;
        let distance = (position - position.floor() - offsets).abs();
        let near = ((A + 2.0) * distance - (A + 3.0)) * distance * distance + 1.0;
        let far = ((A * distance - 5.0 * A) * distance + 8.0 * A) * distance - 4.0 * A;
        let linear = b.select(is_inside, 1.0 - distance, 0.0);
        let cubic = b.select(distance.greater(1.0), far, near);
        let weight = b.choose(mode, [linear, b.select(is_inside, 1.0, 0.0), cubic]);

        Taps { pixel: b.select(is_inside, pixel, 0.0).long(), is_inside, weight, count }
    }

    /// Rounds ties to even. TensorRT has no Round before 8.2.
    fn round(&self, position: Expr<'b>) -> Expr<'b> {
        let (b, below) = (self.b, position.floor());
        let (fraction, above) = (position - below, below + 1.0);
        let even = (above * 0.5).floor() * 2.0;
        b.select(fraction.less(0.5), below, b.select(fraction.greater(0.5), above, even))
    }
}
