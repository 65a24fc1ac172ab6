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

#[derive(Clone, Copy, PartialEq)]
pub enum Pooling {
    Mean,
    /// As in ONNX: the largest of all samples' weighted corners.
    LargestCorner,
    /// As in mmcv.
    LargestSample,
}

/// Pairs are y and x. All but the pixels broadcast to (regions, rows of bins, columns of bins, samples).
pub struct Regions<'b> {
    /// A row of channels for each pixel of each image.
    pub pixels: Expr<'b>,
    /// Of the region's image.
    pub first_row: Expr<'b>,
    pub sides: [Expr<'b>; 2],
    /// The least corner or, if there is an angle, the centre.
    pub origin: [Expr<'b>; 2],
    pub size: [Expr<'b>; 2],
    pub angle: Option<Expr<'b>>,
}

pub fn pixels_of(images: Expr) -> Expr {
    images.widened().transpose(&[0, 2, 3, 1]).flatten(3)
}

/// The two pixels beside a place on an axis of `length`, each with its weight.
fn neighbours<'b>(place: Expr<'b>, length: Expr<'b>) -> [(Expr<'b>, Expr<'b>); 2] {
    let (b, last) = (length.builder, (length - 1).float());
    let is_inside = place.at_least(-1.0).and(place.at_most(length.float()));
    // A place that is outside, or NaN, must still give an index.
    let place = b.select(is_inside, place, 0.0).clamp(0.0, last);
    let before = place.floor();
    [(before, 1.0 - (place - before)), ((before + 1.0).min(last), place - before)]
        .map(|(pixel, weight)| (pixel.long(), b.select(is_inside, weight, 0.0)))
}

impl<'b> Regions<'b> {
    /// The four weighted corners of each sample, with the channels on a last axis.
    fn corners(&self, [y, x]: [Expr<'b>; 2]) -> [Expr<'b>; 4] {
        let [y, x] = self.angle.map_or([y, x], |angle| {
            let (sin, cos) = (angle.unary("Sin"), angle.unary("Cos"));
            [y * cos - x * sin + self.origin[0], y * sin + x * cos + self.origin[1]]
        });
        let (rows, columns) = (neighbours(y, self.sides[0]), neighbours(x, self.sides[1]));
        std::array::from_fn(|corner| {
            let ((y, y_weight), (x, x_weight)) = (rows[corner / 2], columns[corner % 2]);
            let weight = (y_weight * x_weight).unsqueeze(&[4]).cast_like(self.pixels);
            self.pixels.gather(0, self.first_row + y * self.sides[1] + x) * weight
        })
    }

    /// Of shape (regions, channels, rows, columns). Without a positive `ratio`, a bin has about one
    /// sample for each pixel.
    pub fn pool(&self, bins: [i64; 2], ratio: Option<i64>, pooling: Pooling) -> Expr<'b> {
        let (b, ratio) = (self.pixels.builder, ratio.filter(|&it| it > 0));
        let bin_sizes = [0, 1].map(|axis| self.size[axis] / bins[axis] as f32);
        let counts = bin_sizes.map(|size| {
            ratio.map_or_else(|| size.unary("Ceil").max(0.0), |it| b.scalar(it as f32))
        });
        let bin_starts = [0, 1].map(|axis| {
            let first =
                if self.angle.is_some() { self.size[axis] * -0.5 } else { self.origin[axis] };
            first + b.ints(&[bins[axis]]).range().float().spread(axis + 1, 4) * bin_sizes[axis]
        });
        let combine = |one: Expr<'b>, other| {
            if pooling == Pooling::Mean { one + other } else { one.max(other) }
        };
        let sampled = |sample: [Expr<'b>; 2]| {
            let place = |it: usize| {
                bin_starts[it] + (sample[it].float() + 0.5) * bin_sizes[it] / counts[it].max(1.0)
            };
            let [first, others @ ..] = self.corners([0, 1].map(place));
            others.into_iter().fold(first, |all, it| {
                if pooling == Pooling::LargestCorner { all.max(it) } else { all + it }
            })
        };

        let count = counts[0] * counts[1];
        let total = match ratio.filter(|ratio| ratio.saturating_pow(2) <= MOST_SAMPLES_AT_ONCE) {
            Some(ratio) => {
                let samples = b.ints(&[ratio * ratio]).range();
                let values = sampled([samples / ratio, samples.remainder(ratio)]);
                values.reduce(
                    if pooling == Pooling::Mean { "ReduceSum" } else { "ReduceMax" },
                    &[3],
                    true,
                )
            }
            None => {
                let trips = b.concat(&[b.floats(&[1.0]), count.ravel()]).largest(0).long();
                let width = counts[1].long().max(1);
                let step = |trip: Expr<'b>, [total]: [Expr<'b>; 1]| {
                    let next =
                        combine(total, sampled([(trip + 1) / width, (trip + 1).remainder(width)]));
                    ([b.select((trip + 1).float().less(count).unsqueeze(&[-1]), next, total)], [])
                };
                b.repeat(trips, [sampled([b.scalar(0); 2])], step).0[0]
            }
        };
        let count = count.unsqueeze(&[-1]).cast_like(total);
        let pooled = if pooling == Pooling::Mean { total / count } else { total };
        let without_samples = if pooling == Pooling::LargestSample { f32::MIN } else { 0.0 };
        let pooled = b.select(
            count.greater(count.literal(0.0)),
            pooled,
            total.literal(without_samples.into()),
        );
        pooled.squeeze(&[3]).transpose(&[0, 3, 1, 2])
    }
}

fn roi_align<'b>(cx: &Context<'b>) -> Outcome {
    let ([image, regions, owners], b) = (cx.leading()?, cx.b);
    let pooling = match cx.text("mode").unwrap_or("avg") {
        "avg" => Pooling::Mean,
        "max" => Pooling::LargestCorner,
        _ => return Err(malformed("`mode` is neither avg nor max")),
    };
    let bins = |name| cx.int(name).map_or(Ok(1), |_| cx.count(name));
    let is_centred =
        cx.text("coordinate_transformation_mode").map_or(cx.opset >= 16, |it| it == "half_pixel");
    let corners = regions.float() * cx.float("spatial_scale").unwrap_or(1.0);
    let corners = if is_centred { corners - 0.5 } else { corners };
    let corner = |entry| corners.gather(1, b.scalar(entry)).spread(0, 4);
    let (sides, sizes) =
        ([2, 3].map(|it| image.length(it)), [1, 0].map(|it| corner(it + 2) - corner(it)));
    let regions = Regions {
        pixels: pixels_of(image),
        first_row: owners.long().spread(0, 4) * sides[0] * sides[1],
        sides,
        origin: [1, 0].map(corner),
        size: sizes.map(|it| if is_centred { it } else { it.max(1.0) }),
        angle: None,
    };
    let bins = [bins("output_height")?, bins("output_width")?];
    cx.gives([regions.pool(bins, cx.int("sampling_ratio"), pooling).cast_like(image)])
}
