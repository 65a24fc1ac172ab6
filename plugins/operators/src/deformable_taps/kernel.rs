//! A thread has one tap of one output pixel, for several channels. Its neighbours have the next
//! pixels, so that stores are contiguous.

use core::num::NonZeroU32;

use trtmend_device::math::mul_add;
use trtmend_device::{Float, Floats, Half, Kernel, kernel, thread_x};

use crate::common::bilinear::kernel::corners;

trtmend_device::module!();

pub const CHANNELS_PER_THREAD: u32 = 16;

/// Every tensor has fewer than 2^31 elements. Pairs are x and y.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Parameters {
    pub input: Floats,
    pub offset: Floats,
    pub mask: Floats,
    pub output: Floats,
    pub threads: u32,
    pub channels: u32,
    /// Into how many threads the channels are divided.
    pub shares: NonZeroU32,
    pub sides: [u32; 2],
    pub taps: NonZeroU32,
    pub taps_in_row: NonZeroU32,
    /// Of the output.
    pub pixels: NonZeroU32,
    pub pixels_in_row: NonZeroU32,
    pub stride: [f32; 2],
    pub padding: [f32; 2],
    pub dilation: [f32; 2],
}

pub const FLOAT32: Kernel<Parameters> = kernel!(deformable_taps_f32(Parameters) = sample::<f32>);
pub const FLOAT16: Kernel<Parameters> = kernel!(deformable_taps_f16(Parameters) = sample::<Half>);

#[inline(always)]
unsafe fn sample<T: Float>(p: &Parameters) {
    let thread = thread_x();
    if thread >= p.threads {
        return;
    }
    let (pixel, tap, part) =
        (thread % p.pixels, thread / p.pixels % p.taps, thread / p.pixels / p.taps);
    let (item, pixels, taps) = (part / p.shares, p.pixels.get(), p.taps.get());
    let own = (item * taps + tap) * pixels;
    // SAFETY: each item, tap and pixel has two offsets and a factor.
    let ([[down], [right]], factor) = unsafe {
        (p.offset.rows([2 * own + pixel, 2 * own + pixels + pixel]), p.mask.read(own + pixel))
    };
    let along = |axis: usize, pixel: u32, tap: u32| {
        pixel as f32 * p.stride[axis] - p.padding[axis] + tap as f32 * p.dilation[axis]
    };
    let x = along(0, pixel % p.pixels_in_row, tap % p.taps_in_row) + right;
    let y = along(1, pixel / p.pixels_in_row, tap / p.taps_in_row) + down;
    let corners = corners([x, y], p.sides).map(|it| match it.is_inside {
        true => (it.pixel.cast_signed(), it.weight * factor),
        false => (-1, 0.0),
    });

    let first = part % p.shares * CHANNELS_PER_THREAD;
    for channel in first..p.channels.min(first + CHANNELS_PER_THREAD) {
        let plane = item * p.channels + channel;
        let image = p.input.cast::<T>().at(plane * p.sides[0] * p.sides[1]);
        // SAFETY: the pixels are in that plane, and each output has one thread. The kernel was chosen
        // by the type of both.
        unsafe {
            let add = |sum, (at, weight)| mul_add(weight, image.read_or_zero(at), sum);
            let place = p.output.cast::<T>().at((plane * taps + tap) * pixels + pixel);
            place.write(corners.into_iter().fold(0.0, add));
        }
    }
}
