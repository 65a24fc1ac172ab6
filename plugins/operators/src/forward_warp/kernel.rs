//! A thread adds several channels of one pixel to float32 totals. The weights are one more channel.

use core::num::NonZeroU32;

use trtmend_device::math::exp;
use trtmend_device::{Floats, Global, Kernel, keep_rolled, kernel, thread_x};

use crate::common::bilinear::kernel::corners;

trtmend_device::module!();

pub const CHANNELS_PER_THREAD: u32 = 8;
pub const EPSILON: f32 = 1e-7;

/// Every tensor has fewer than 2^31 elements.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Parameters {
    pub input: Floats,
    pub flow: Floats,
    pub metric: Floats,
    pub output: Floats,
    /// Of shape (B, `planes`, H, W).
    pub totals: Global<f32>,
    pub batch: u32,
    pub channels: NonZeroU32,
    /// One more than the channels, if the weights are kept.
    pub planes: u32,
    /// Into how many threads the planes are divided.
    pub shares: NonZeroU32,
    pub pixels: NonZeroU32,
    pub width: NonZeroU32,
    pub height: u32,
    pub has_metric: bool,
    pub is_exponential: bool,
    /// A total weight has this added, is raised to `least`, and is replaced by `for_zero` if it is 0.
    pub added: f32,
    pub least: f32,
    pub for_zero: f32,
}

pub const SPREAD: Kernel<Parameters> = kernel!(forward_warp_spread(Parameters) = spread);
pub const FINISH: Kernel<Parameters> = kernel!(forward_warp_finish(Parameters) = finish);

#[inline(always)]
unsafe fn spread(p: &Parameters) {
    let (pixel, part, pixels) = (thread_x() % p.pixels, thread_x() / p.pixels, p.pixels.get());
    let (item, first) = (part / p.shares, part % p.shares * CHANNELS_PER_THREAD);
    if item >= p.batch {
        return;
    }
    let place = |planes: u32, plane: u32| (item * planes + plane) * pixels + pixel;
    // SAFETY: each pixel has a flow and a metric.
    let ([[right], [down]], metric) =
        unsafe { (p.flow.rows([place(2, 0), place(2, 1)]), p.metric.read(place(1, 0))) };
    let weight = if p.is_exponential {
        exp(metric)
    } else if p.has_metric {
        metric
    } else {
        1.0
    };
    let position = [(pixel % p.width) as f32 + right, (pixel / p.width) as f32 + down];
    let corners = corners(position, [p.width.get(), p.height]);
    for plane in first..p.planes.min(first + CHANNELS_PER_THREAD) {
        keep_rolled();
        let (totals, channels) =
            (p.totals.at((item * p.planes + plane) * pixels), p.channels.get());
        // SAFETY: the input has that channel, and the corners lie in its plane, which was cleared.
        unsafe {
            let value = if plane < channels { p.input.read(place(channels, plane)) } else { 1.0 };
            for corner in corners {
                if corner.is_inside {
                    totals.at(corner.pixel).reduce_add(value * weight * corner.weight);
                }
            }
        }
    }
}

#[inline(always)]
unsafe fn finish(p: &Parameters) {
    let (pixel, plane, channels) = (thread_x() % p.pixels, thread_x() / p.pixels, p.channels.get());
    let item = plane / p.channels;
    if item >= p.batch {
        return;
    }
    // SAFETY: the totals are complete, and each element of the output has one thread.
    unsafe {
        let total = |plane| p.totals.at((item * p.planes + plane) * p.pixels.get() + pixel).load();
        let weight = if p.planes > channels { total(channels) + p.added } else { 1.0 };
        let weight = if weight < p.least {
            p.least
        } else if weight == 0.0 {
            p.for_zero
        } else {
            weight
        };
        p.output.write(thread_x().into(), total(plane % p.channels) / weight);
    }
}
