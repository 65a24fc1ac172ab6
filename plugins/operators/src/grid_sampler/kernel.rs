use core::array;

use trtmend_device::math::{floor, mul_add, round_ties_even, truncate};
use trtmend_device::{Float, Floats, Half, Kernel, kernel};

use crate::common::blend::kernel::{Layout, Tap, blend};

trtmend_device::module!();

/// What lies outside the input.
#[repr(u64)]
#[derive(Clone, Copy, Debug)]
pub enum Padding {
    Zeros,
    Border,
    Reflection,
}

/// One spatial axis of the input. A grid value `g` is the position `(g + 1) * half_span + low`.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Axis {
    /// From 1 to 2^24.
    pub pixels: u32,
    /// The position of the last pixel: `pixels - 1`.
    pub last: f32,
    pub low: f32,
    pub half_span: f32,
}

/// `grid` holds `RANK` values for each of the layout's queries.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Parameters<T, const RANK: usize> {
    pub layout: Layout<T>,
    pub grid: Floats,
    pub padding: Padding,
    /// In the grid's order: x, y, z. Their pixels multiply to the layout's plane.
    pub axes: [Axis; RANK],
}

pub struct Samplers<T> {
    pub nearest_2d: Kernel<Parameters<T, 2>>,
    pub linear_2d: Kernel<Parameters<T, 2>>,
    pub cubic_2d: Kernel<Parameters<T, 2>>,
    pub nearest_3d: Kernel<Parameters<T, 3>>,
    pub linear_3d: Kernel<Parameters<T, 3>>,
}

pub const FLOAT32: Samplers<f32> = Samplers {
    nearest_2d: kernel!(grid_nearest_2d_f32(Parameters<f32, 2>) = nearest_2d),
    linear_2d: kernel!(grid_linear_2d_f32(Parameters<f32, 2>) = linear_2d),
    cubic_2d: kernel!(grid_cubic_2d_f32(Parameters<f32, 2>) = cubic_2d),
    nearest_3d: kernel!(grid_nearest_3d_f32(Parameters<f32, 3>) = nearest_3d),
    linear_3d: kernel!(grid_linear_3d_f32(Parameters<f32, 3>) = linear_3d),
};

pub const FLOAT16: Samplers<Half> = Samplers {
    nearest_2d: kernel!(grid_nearest_2d_f16(Parameters<Half, 2>) = nearest_2d),
    linear_2d: kernel!(grid_linear_2d_f16(Parameters<Half, 2>) = linear_2d),
    cubic_2d: kernel!(grid_cubic_2d_f16(Parameters<Half, 2>) = cubic_2d),
    nearest_3d: kernel!(grid_nearest_3d_f16(Parameters<Half, 3>) = nearest_3d),
    linear_3d: kernel!(grid_linear_3d_f16(Parameters<Half, 3>) = linear_3d),
};

/// Defines the kernel that samples `$rank` axes, each with the `$width` taps of `$axis_taps`.
macro_rules! sampler {
    ($name:ident: $rank:literal axes of $width:literal by $axis_taps:path) => {
        #[inline(always)]
        unsafe fn $name<T: Float>(parameters: &Parameters<T, $rank>) {
            const TAPS: usize = usize::pow($width, $rank);
            // SAFETY: `TAPS` is the count that `sample` needs.
            unsafe { sample::<T, $rank, $width, TAPS>(parameters, $axis_taps) }
        }
    };
}

sampler!(nearest_2d: 2 axes of 1 by Axis::nearest);
sampler!(linear_2d: 2 axes of 2 by Axis::linear);
sampler!(cubic_2d: 2 axes of 4 by Axis::cubic);
sampler!(nearest_3d: 3 axes of 1 by Axis::nearest);
sampler!(linear_3d: 3 axes of 2 by Axis::linear);

/// # Safety
/// As for the kernels, and `TAPS` is `WIDTH` to the power of `RANK`.
#[inline(always)]
unsafe fn sample<T: Float, const RANK: usize, const WIDTH: usize, const TAPS: usize>(
    Parameters { layout, grid, padding, axes }: &Parameters<T, RANK>,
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
        [self.tap(truncate(round_ties_even(self.pad(position, padding))), 1.0)]
    }

    #[inline(always)]
    fn linear(self, position: f32, padding: Padding) -> [Tap; 2] {
        let position = self.pad(position, padding);
        let left = floor(position);
        let pixel = truncate(left);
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
        let tap = |step, weight| self.tap(truncate(self.pad(left + step, padding)), weight);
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
