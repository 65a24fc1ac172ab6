//! RoiAlign in Gathers.

use trtmend_ir::builder::Expr;

use crate::engine::{Context, Outcome, malformed};
use crate::rules::formulas::formulas;

formulas! {
    name: "region-pooling",
    grade: ChangesRounding,
    why: "RoiAlign is one of NVIDIA's plugins, which the target does not have.",
    doc: "\
Each sample is read by four Gathers, for all regions and bins at once. Where the number of samples
follows from each region's size, or passes 16 for each bin, a Loop takes one sample on each trip. No
tensor is then larger than the input or the result.",
    "RoiAlign" => roi_align, "Gathers, and their mean or largest";
}

const MOST_SAMPLES_AT_ONCE: i64 = 16;

/// How all regions are divided along one axis of the image. Tensors broadcast to (regions, rows of
/// bins, columns of bins, samples).
struct Axis<'b> {
    /// Of the image, as an int64.
    length: Expr<'b>,
    bin_starts: Expr<'b>,
    bin_size: Expr<'b>,
    /// In each bin, as a float.
    samples: Expr<'b>,
}

impl<'b> Axis<'b> {
    /// The two pixels beside a bin's sample number `sample`, each with its weight.
    fn neighbours(&self, sample: Expr<'b>) -> [(Expr<'b>, Expr<'b>); 2] {
        let (b, last) = (self.length.builder, (self.length - 1).float());
        let place =
            self.bin_starts + (sample.float() + 0.5) * self.bin_size / self.samples.max(1.0);
        let is_inside = place.at_least(-1.0).and(place.at_most(self.length.float()));
        // A place that is outside, or NaN, must still give an index.
        let place = b.select(is_inside, place, 0.0).clamp(0.0, last);
        let before = place.floor();
        [(before, 1.0 - (place - before)), ((before + 1.0).min(last), place - before)]
            .map(|(pixel, weight)| (pixel.long(), b.select(is_inside, weight, 0.0)))
    }
}

fn roi_align<'b>(cx: &Context<'b>) -> Outcome {
    let ([image, regions, owners], b) = (cx.leading()?, cx.b);
    let is_largest = match cx.text("mode").unwrap_or("avg") {
        "avg" => false,
        "max" => true,
        _ => return Err(malformed("`mode` is neither avg nor max")),
    };
    let bins = |name| cx.int(name).map_or(Ok(1), |_| cx.count(name));
    let (rows, columns) = (bins("output_height")?, bins("output_width")?);
    let ratio = cx.int("sampling_ratio").filter(|&ratio| ratio > 0);
    let is_centred =
        cx.text("coordinate_transformation_mode").map_or(cx.opset >= 16, |it| it == "half_pixel");

    let corners = regions.float() * cx.float("spatial_scale").unwrap_or(1.0);
    let corners = if is_centred { corners - 0.5 } else { corners };
    let [down, across] = [(1, rows, 2), (0, columns, 3)].map(|(entry, bins, axis)| {
        let corner = |entry| corners.gather(1, b.scalar(entry)).spread(0, 4);
        let size = corner(entry + 2) - corner(entry);
        let bin_size = if is_centred { size } else { size.max(1.0) } / bins as f32;
        let steps = b.ints(&[bins]).range().float().spread(axis - 1, 4);
        let fitting = || bin_size.unary("Ceil").max(0.0);
        Axis {
            length: image.length(axis),
            bin_starts: corner(entry) + steps * bin_size,
            bin_size,
            samples: ratio.map_or_else(fitting, |ratio| b.scalar(ratio as f32)),
        }
    });

    let pixels = image.widened().transpose(&[0, 2, 3, 1]).flatten(3);
    let first_row = owners.long().spread(0, 4) * down.length;
    let combine = |one: Expr<'b>, other| if is_largest { one.max(other) } else { one + other };
    // Of shape (regions, rows, columns, samples, channels).
    let sampled = |row: Expr<'b>, column: Expr<'b>| {
        let (rows, columns) = (down.neighbours(row), across.neighbours(column));
        let [[one, two], [three, four]] = rows.map(|(y, y_weight)| {
            columns.map(|(x, x_weight)| {
                let weight = (y_weight * x_weight).unsqueeze(&[4]).cast_like(pixels);
                pixels.gather(0, (first_row + y) * across.length + x) * weight
            })
        });
        [two, three, four].into_iter().fold(one, combine)
    };

    let total = match ratio.filter(|ratio| ratio.saturating_pow(2) <= MOST_SAMPLES_AT_ONCE) {
        Some(ratio) => {
            let samples = b.ints(&[ratio * ratio]).range();
            let values = sampled(samples / ratio, samples.remainder(ratio));
            values.reduce(if is_largest { "ReduceMax" } else { "ReduceSum" }, &[3], true)
        }
        None => {
            let counts = (down.samples * across.samples).ravel();
            let trips = b.concat(&[b.floats(&[1.0]), counts]).largest(0).long();
            let width = across.samples.long().max(1);
            let step = |trip: Expr<'b>, [total]: [Expr<'b>; 1]| {
                let next = combine(total, sampled((trip + 1) / width, (trip + 1).remainder(width)));
                let is_left = (trip + 1).float().less(down.samples * across.samples);
                ([b.select(is_left.unsqueeze(&[-1]), next, total)], [])
            };
            let first = sampled(b.scalar(0), b.scalar(0));
            b.repeat(trips, [first], step).0[0]
        }
    };
    let count = (down.samples * across.samples).unsqueeze(&[-1]).cast_like(total);
    let pooled = if is_largest { total } else { total / count };
    let pooled = b.select(count.greater(count.literal(0.0)), pooled, total.literal(0.0));
    cx.gives([pooled.squeeze(&[3]).transpose(&[0, 3, 1, 2]).cast_like(image)])
}
