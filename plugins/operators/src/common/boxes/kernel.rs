//! The overlap of two rotated boxes, with no sorting, and so no trouble where edges nearly coincide.

use trtmend_device::math::{sin_cos, sqrt};

pub const LARGEST_ANGLE: f32 = 1e4;

/// A sum of strips that cancels to less than this share of their sizes is rounding, and no overlap.
pub const NOISE: f32 = 1e-6;

#[derive(Clone, Copy)]
pub struct Rotated {
    pub centre: [f32; 2],
    /// Half the diagonal.
    pub reach: f32,
    /// Half the sides, or zeros for a box that overlaps nothing.
    pub half: [f32; 2],
    pub cos: f32,
    pub sin: f32,
}

impl Rotated {
    #[inline(always)]
    pub fn new([x, y, width, height, angle]: [f32; 5]) -> Self {
        let is_finite = x.abs() + y.abs() + width + height < f32::INFINITY;
        let is_sound = is_finite & (width > 0.0) & (height > 0.0) & (angle.abs() < LARGEST_ANGLE);
        let [width, height, angle] = if is_sound { [width, height, angle] } else { [0.0; 3] };
        let ((sin, cos), half) = (sin_cos(angle), [width * 0.5, height * 0.5]);
        Self { centre: [x, y], reach: sqrt(half[0] * half[0] + half[1] * half[1]), half, cos, sin }
    }

    #[inline(always)]
    pub fn area(self) -> f32 {
        self.half[0] * self.half[1] * 4.0
    }

    #[inline(always)]
    pub fn squared_distance_to(self, centre: [f32; 2]) -> f32 {
        let [dx, dy] = [self.centre[0] - centre[0], self.centre[1] - centre[1]];
        dx * dx + dy * dy
    }

    #[inline(always)]
    pub fn may_touch(self, centre: [f32; 2], reach: f32) -> bool {
        self.squared_distance_to(centre) < (self.reach + reach) * (self.reach + reach)
    }

    /// `self` is moved into the frame of `other`, and the height of each of its edges, clamped to
    /// `other`, is integrated over the width of `other`.
    #[inline(always)]
    pub fn overlap(self, other: Self) -> f32 {
        let [dx, dy] = [self.centre[0] - other.centre[0], self.centre[1] - other.centre[1]];
        let centre = [dx * other.cos + dy * other.sin, dy * other.cos - dx * other.sin];
        let cos = self.cos * other.cos + self.sin * other.sin;
        let sin = self.sin * other.cos - self.cos * other.sin;
        let corners =
            [[1.0, 1.0], [-1.0, 1.0], [-1.0, -1.0], [1.0, -1.0]].map(|signs: [f32; 2]| {
                let [u, v] = [self.half[0] * signs[0], self.half[1] * signs[1]];
                [centre[0] + (u * cos - v * sin), centre[1] + (u * sin + v * cos)]
            });
        let (mut area, mut size) = (0.0, 0.0);
        for edge in 0..4 {
            let strip = strip_under(corners[edge], corners[(edge + 1) % 4], other.half);
            (area, size) = (area + strip, size + strip.abs());
        }
        let (area, least) = (f32::abs(area), self.area().min(other.area()));
        if (area > size * NOISE) & (least > 0.0) { area.min(least) } else { 0.0 }
    }

    #[inline(always)]
    pub fn iou(self, other: Self) -> f32 {
        let overlap = self.overlap(other);
        if overlap > 0.0 { overlap / (self.area() + other.area() - overlap) } else { 0.0 }
    }
}

/// The mean height is a weighted mean of the parts below, within and above the box. So it stays
/// exact however flat the edge is.
#[inline(always)]
fn strip_under(from: [f32; 2], to: [f32; 2], [right, top]: [f32; 2]) -> f32 {
    let within = |value: f32, bound: f32| value.max(-bound).min(bound);
    let (run, ends) = (to[0] - from[0], [within(from[0], right), within(to[0], right)]);
    let run = if run == 0.0 { 1.0 } else { run };
    let [first, last] =
        ends.map(|x| from[1] + ((x - from[0]) / run).clamp(0.0, 1.0) * (to[1] - from[1]));
    let (low, high) = (first.min(last), first.max(last));
    let (below, above) = ((high.min(-top) - low).max(0.0), (high - low.max(top)).max(0.0));
    let (low, high) = (within(low, top), within(high, top));
    let span = below + above + (high - low);
    let mean = (top * (above - below) + (high - low) * (low + high) * 0.5) / span;
    (ends[1] - ends[0]) * if span > 0.0 { mean } else { low }
}
