//! Rotated boxes. `kernel.rs` has the same formulas for the GPU.

pub mod kernel;

use trtmend_sdk::{Builder, Expr};

use self::kernel::{LARGEST_ANGLE, NOISE};

/// The part of each contract that says what a box is.
macro_rules! what_a_box_is {
    () => {
        "\
A box is x, y, width, height and an angle in radians, which turns the x axis towards the y axis, as with
mmcv's `clockwise=True`. A box overlaps nothing if one of its numbers is not finite, a side is not positive,
or its angle is beyond 10^4."
    };
}
pub(crate) use what_a_box_is;

/// Each field is a tensor with one number for each box. Two of these broadcast against each other.
#[derive(Clone, Copy)]
pub struct Boxes<'b> {
    pub centre: [Expr<'b>; 2],
    half: [Expr<'b>; 2],
    cos: Expr<'b>,
    sin: Expr<'b>,
}

impl<'b> Boxes<'b> {
    /// From (batch, boxes, 5). A box that overlaps nothing gets no area.
    pub fn new(b: &'b Builder, rows: Expr<'b>) -> Self {
        let [x, y, width, height, angle] =
            [0, 1, 2, 3, 4].map(|it| rows.float().gather(2, b.scalar(it)));
        let is_finite = (x.abs() + y.abs() + width + height).less(f32::INFINITY);
        let is_sound = is_finite.and(width.greater(0.0)).and(height.greater(0.0));
        let is_sound = is_sound.and(angle.abs().less(LARGEST_ANGLE));
        let [width, height, angle] = [width, height, angle].map(|it| b.select(is_sound, it, 0.0));
        let (cos, sin) = (angle.unary("Cos"), angle.unary("Sin"));
        Self { centre: [x, y], half: [width * 0.5, height * 0.5], cos, sin }
    }

    pub fn map(self, change: impl Fn(Expr<'b>) -> Expr<'b> + Copy) -> Self {
        let Self { centre, half, cos, sin } = self;
        Self {
            centre: centre.map(change),
            half: half.map(change),
            cos: change(cos),
            sin: change(sin),
        }
    }

    pub fn area(self) -> Expr<'b> {
        self.half[0] * self.half[1] * 4.0
    }

    /// The area that both cover. `self` is moved into the frame of `other`, and the height of each of
    /// its edges, clamped to `other`, is integrated over the width of `other`.
    pub fn overlap(self, other: Self) -> Expr<'b> {
        let b = self.cos.builder;
        let [dx, dy] = [0, 1].map(|axis| self.centre[axis] - other.centre[axis]);
        let centre = [dx * other.cos + dy * other.sin, dy * other.cos - dx * other.sin];
        let cos = self.cos * other.cos + self.sin * other.sin;
        let sin = self.sin * other.cos - self.cos * other.sin;
        // The four edges lie along a new first axis.
        let along = |signs: [f32; 4]| b.floats(&signs).unsqueeze(&[1, 2, 3]);
        let corner = |first, second| {
            let [u, v] = [self.half[0] * along(first), self.half[1] * along(second)];
            [centre[0] + (u * cos - v * sin), centre[1] + (u * sin + v * cos)]
        };
        let from = corner([1.0, -1.0, -1.0, 1.0], [1.0, 1.0, -1.0, -1.0]);
        let to = corner([-1.0, -1.0, 1.0, 1.0], [1.0, -1.0, -1.0, 1.0]);

        let [right, top] = other.half;
        let within = |value: Expr<'b>, bound: Expr<'b>| value.max(0.0 - bound).min(bound);
        let (run, ends) = (to[0] - from[0], [from[0], to[0]].map(|it| within(it, right)));
        let run = b.select(run.equal(0.0), 1.0, run);
        let [first, last] =
            ends.map(|x| from[1] + ((x - from[0]) / run).max(0.0).min(1.0) * (to[1] - from[1]));
        let (low, high) = (first.min(last), first.max(last));
        let (below, above) = ((high.min(0.0 - top) - low).max(0.0), (high - low.max(top)).max(0.0));
        let (low, high) = (within(low, top), within(high, top));
        let span = below + above + (high - low);
        let mean = (top * (above - below) + (high - low) * (low + high) * 0.5) / span;
        let strips = (ends[1] - ends[0]) * b.select(span.greater(0.0), mean, low);

        let (area, least) = (strips.sum(0).abs(), self.area().min(other.area()));
        b.select(
            area.greater(strips.abs().sum(0) * NOISE).and(least.greater(0.0)),
            area.min(least),
            0.0,
        )
    }
}

/// `overlap / whole`, or 0 without an overlap.
pub fn share<'b>(overlap: Expr<'b>, whole: Expr<'b>) -> Expr<'b> {
    overlap.builder.select(overlap.greater(0.0), overlap / whole, 0.0)
}

/// `value <= bound`, which is false for NaN.
pub fn is_no_more<'b>(value: Expr<'b>, bound: Expr<'b>) -> Expr<'b> {
    value.less(bound).or(value.equal(bound))
}
