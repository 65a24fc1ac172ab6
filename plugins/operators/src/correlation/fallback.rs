use trtmend_sdk::{Builder, Expr, Operands};

use super::Settings;

/// The outputs of a row that share one matrix product. Whole rows would be quadratic in the width.
const STRIP: i64 = 32;

pub fn write<'b>(b: &'b Builder, call: &Operands<'b>) -> Vec<Expr<'b>> {
    vec![volume(b, call.inputs(), call)]
}

/// Multiplies each strip of windows in `first` with all the windows in `second` that it can reach,
/// and keeps the band that the displacements name. So no tensor has channels times displacements.
pub fn volume<'b>(b: &'b Builder, [first, second]: [Expr<'b>; 2], call: &Operands<'b>) -> Expr<'b> {
    let settings @ Settings { normalize, flatten_patch, .. } = call.attributes();
    let [rows, columns] = [0, 1].map(|axis| Axis::new(b, first, &settings, axis));
    let (batch, strip) = (first.length(0), b.ints(&[STRIP]));
    let terms = rows.taps * columns.taps * first.length(1);
    let strips = (columns.outputs + (STRIP - 1)) / STRIP;

    // From starts (oH, Y) and (strips, X): the windows, as (B, oH * strips, Y * X, terms).
    let windows = |image: Expr<'b>, tops: Expr<'b>, lefts: Expr<'b>, count| {
        let y = rows.taps_from(tops).unsqueeze(&[1, 3, 5]);
        let x = columns.taps_from(lefts).unsqueeze(&[0, 2, 4]);
        let is_inside = y.is_index_within(rows.pixels).and(x.is_index_within(columns.pixels));
        let pixels = b.select(is_inside, y * columns.pixels + x + 1, 0).flatten(0);
        let shape = b.concat(&[batch, rows.outputs * strips, count, terms]);
        pixels_after_zero(b, image).gather(1, pixels).reshape(shape)
    };
    let tops = (rows.outputs.range() * rows.stride - rows.padding).unsqueeze(&[1]);
    let lefts = (strips.range() * STRIP * columns.stride - columns.padding).unsqueeze(&[1]);
    let (within_strip, across) = (strip.range() * columns.stride, columns.displacements());
    let reached = (strip - 1) * columns.stride + columns.travel() + 1;
    let candidates = rows.patch * reached;
    let own = windows(first, tops, lefts + within_strip, strip);
    let others = windows(
        second,
        tops - rows.travel() / 2 + rows.displacements(),
        lefts - columns.travel() / 2 + reached.range(),
        candidates,
    );
    let products = own.matmul(others.transpose(&[0, 1, 3, 2]));

    let patch = rows.patch * columns.patch;
    let displaced = (rows.patch.range() * reached).unsqueeze(&[1]) + across;
    let band = displaced.flatten(2) + strip.range() * candidates + within_strip;
    let sums = (products.shaped(&[batch, rows.outputs, strips, candidates * STRIP]))
        .gather(3, band)
        .transpose(&[0, 3, 1, 2, 4])
        .shaped(&[batch, patch, rows.outputs, strips * STRIP])
        .before(3, columns.outputs);

    let scaled = b.choose(normalize, [sums, sums / terms.float().max(1.0)]);
    let [start, end] =
        [[0, 2], [2, 3]].map(|it| b.choose(flatten_patch, it.map(|it| b.ints(&[it]))));
    let patch_axes = b.concat(&[rows.patch, columns.patch, patch]).slice(0, start, end);
    let shape = b.concat(&[batch, patch_axes, rows.outputs, columns.outputs]);
    scaled.reshape(shape).cast_like(first)
}

/// (B, C, H, W) as (B, 1 + H * W, C), where pixel 0 is zeros.
fn pixels_after_zero<'b>(b: &'b Builder, image: Expr<'b>) -> Expr<'b> {
    let [batch, channels, height, width] = [0, 1, 2, 3].map(|axis| image.length(axis));
    let planes = image.float().shaped(&[batch, channels, height * width]);
    let zeros = b.floats(&[0.0]).expand(b.concat(&[batch, b.ints(&[1]), channels]));
    b.join(1, &[zeros, planes.transpose(&[0, 2, 1])])
}

/// The height or the width. Each field is a vector of one element.
struct Axis<'b> {
    pixels: Expr<'b>,
    outputs: Expr<'b>,
    taps: Expr<'b>,
    patch: Expr<'b>,
    stride: Expr<'b>,
    padding: Expr<'b>,
    dilation: Expr<'b>,
    patch_step: Expr<'b>,
}

impl<'b> Axis<'b> {
    fn new(b: &'b Builder, image: Expr<'b>, it: &Settings<Expr<'b>>, axis: usize) -> Self {
        let lists =
            [it.kernel_size, it.patch_size, it.stride, it.padding, it.dilation, it.dilation_patch];
        let repeated @ [_, _, _, sides, ..] = lists.map(|list| b.concat(&[list; 4]));
        let [taps, patch, stride, padding, dilation, patch_step] =
            repeated.map(|list| list.element(axis));
        let pixels = image.length(2 + axis);
        let padded = pixels + padding + sides.element(2 + axis);
        let outputs = (padded - (taps - 1) * dilation - 1 + stride) / stride;
        Self { pixels, outputs, taps, patch, stride, padding, dilation, patch_step }
    }

    /// How far each displacement is from the first.
    fn displacements(&self) -> Expr<'b> {
        self.patch.range() * self.patch_step
    }

    /// How far the last displacement is from the first.
    fn travel(&self) -> Expr<'b> {
        (self.patch - 1) * self.patch_step
    }

    /// Gives a matrix of windows' starts a third axis, for their taps.
    fn taps_from(&self, starts: Expr<'b>) -> Expr<'b> {
        starts.unsqueeze(&[2]) + self.taps.range() * self.dilation
    }
}
