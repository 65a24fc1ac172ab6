use core::arch::asm;
use core::array;
use core::f32::math::{floor, mul_add, round_ties_even};

use crate::device::blend::{Tap, blend};
use crate::device::memory::Float;
use crate::images::grid_sampler::{Axis, Padding, Parameters};

/// Defines the kernel that samples `$rank` axes, each with the `$width` taps of `$axis_taps`.
macro_rules! sampler {
    ($name:ident: $rank:literal axes of $width:literal by $axis_taps:path) => {
        #[inline(always)]
        pub unsafe fn $name<T: Float>(parameters: &Parameters<$rank>) {
            const TAPS: usize = usize::pow($width, $rank);
            // SAFETY: the caller's.
            unsafe { sample::<T, $rank, $width, TAPS>(parameters, $axis_taps) }
        }
    };
}

sampler!(nearest_2d: 2 axes of 1 by Axis::nearest);
sampler!(linear_2d: 2 axes of 2 by Axis::linear);
sampler!(cubic_2d: 2 axes of 4 by Axis::cubic);
sampler!(nearest_3d: 3 axes of 1 by Axis::nearest);
sampler!(linear_3d: 3 axes of 2 by Axis::linear);

#[inline(always)]
unsafe fn sample<T: Float, const RANK: usize, const WIDTH: usize, const TAPS: usize>(
    Parameters { layout, grid, padding, axes }: &Parameters<RANK>,
    axis_taps: impl Fn(Axis, f32, Padding) -> [Tap; WIDTH],
) {
    let taps_of = |query| {
        // SAFETY: the grid has a row for every query.
        let values = unsafe { grid.row::<RANK>(query) };
        let along: [_; RANK] =
            array::from_fn(|i| axis_taps(axes[i], axes[i].position(values[i]), *padding));
        // The digits of `corner`, in base WIDTH, choose a tap on each axis.
        array::from_fn(|corner| {
            let origin = Tap { offset: 0, inside: true, weight: 1.0 };
            (0..RANK).rev().fold(origin, |outer, i| {
                let tap = along[i][corner / WIDTH.pow(i as u32) % WIDTH];
                Tap {
                    offset: outer.offset.wrapping_mul(axes[i].pixels).wrapping_add(tap.offset),
                    inside: outer.inside & tap.inside,
                    weight: outer.weight * tap.weight,
                }
            })
        })
    };
    // SAFETY: a tap that is inside on every axis is inside the plane.
    unsafe { blend::<T, TAPS>(layout, taps_of) }
}

impl Axis {
    /// Not fused: the last bit decides which pixel is nearest, and must be the function body's.
    fn position(self, grid_value: f32) -> f32 {
        (grid_value + 1.0) * self.half_span + self.low
    }

    #[inline(always)]
    fn nearest(self, position: f32, padding: Padding) -> [Tap; 1] {
        [self.tap(to_pixel(round_ties_even(self.pad(position, padding))), 1.0)]
    }

    #[inline(always)]
    fn linear(self, position: f32, padding: Padding) -> [Tap; 2] {
        let position = self.pad(position, padding);
        let left = floor(position);
        let pixel = to_pixel(left);
        [self.tap(pixel, (left + 1.0) - position), self.tap(pixel + 1, position - left)]
    }

    /// Keys' cubic convolution. A position that is not finite makes every weight NaN.
    #[inline(always)]
    fn cubic(self, position: f32, padding: Padding) -> [Tap; 4] {
        const A: f32 = -0.75;
        let left = floor(position);
        let t = position - left;
        let u = 1.0 - t;
        let near =
            |distance| mul_add(mul_add(A + 2.0, distance, -(A + 3.0)), distance * distance, 1.0);
        let far = A * t * u;
        let tap = |step, weight| self.tap(to_pixel(self.pad(left + step, padding)), weight);
        [tap(-1.0, far * u), tap(0.0, near(t)), tap(1.0, near(u)), tap(2.0, far * t)]
    }

    fn tap(self, pixel: i32, weight: f32) -> Tap {
        let offset = pixel.cast_unsigned();
        Tap { offset, inside: offset < self.pixels, weight }
    }

    /// Applies the padding. The result is always finite: `max` turns NaN into the lower bound.
    #[inline(always)]
    fn pad(self, position: f32, padding: Padding) -> f32 {
        // Far enough out on either side that no tap is inside.
        const OUTSIDE: (f32, f32) = (-2.0, (1 << 25) as f32);
        let inside = (0.0, self.last);
        let (position, (least, greatest)) = match padding {
            Padding::Zeros => (position, OUTSIDE),
            Padding::Border => (position, inside),
            Padding::Reflection => (self.reflect(position), inside),
        };
        position.max(least).min(greatest)
    }

    #[inline(always)]
    fn reflect(self, position: f32) -> f32 {
        let period = 4.0 * self.half_span;
        let phase = remainder((position - self.low).abs(), period);
        phase.min(period - phase) + self.low
    }
}

/// `value % period` for operands that are not negative. PTX's own expansion of `%` is inexact
/// for large values; this long division is exact, and usually has no step to take.
#[inline(always)]
fn remainder(mut value: f32, period: f32) -> f32 {
    if value < period {
        return value;
    }
    if !value.is_finite() || period == 0.0 {
        return f32::NAN;
    }
    let mut multiple = period;
    while 2.0 * multiple <= value {
        multiple *= 2.0;
    }
    while multiple >= period {
        if value >= multiple {
            value -= multiple;
        }
        multiple *= 0.5;
    }
    value
}

/// One instruction, where `as` adds three for cases that padding has ruled out.
fn to_pixel(position: f32) -> i32 {
    let pixel;
    // SAFETY: a conversion between registers, defined for every operand.
    unsafe {
        asm!(
            "cvt.rzi.s32.f32 {}, {};",
            out(reg32) pixel,
            in(reg32) position,
            options(pure, nomem, nostack),
        );
    }
    pixel
}
