//! A thread has sixteen bytes of one query's head, so that it finds each sample's pixels only once
//! for all those channels.

use core::num::NonZeroU32;

use trtmend_device::math::mul_add;
use trtmend_device::{Channels, Floats, Half, Indices, Kernel, keep_rolled, kernel, thread_x};

use crate::common::bilinear::kernel::{LONGEST_SIDE, corners};

trtmend_device::module!();

/// Every tensor has fewer than 2^31 elements.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Parameters {
    pub value: Floats,
    pub shapes: Indices,
    pub starts: Indices,
    pub locations: Floats,
    pub weights: Floats,
    pub output: Floats,
    pub threads: u32,
    /// Of channels, in one head.
    pub runs: NonZeroU32,
    pub heads: NonZeroU32,
    pub queries: NonZeroU32,
    pub rows: u32,
    pub levels: u32,
    pub points: u32,
}

pub const KERNELS: [Kernel<Parameters>; 4] = [
    kernel!(deformable_attention_f32(Parameters) = attend::<f32, 1>),
    kernel!(deformable_attention_f32x4(Parameters) = attend::<f32, 4>),
    kernel!(deformable_attention_f16(Parameters) = attend::<Half, 1>),
    kernel!(deformable_attention_f16x8(Parameters) = attend::<Half, 8>),
];

#[inline(always)]
unsafe fn attend<T: Channels<N>, const N: usize>(p: &Parameters) {
    let thread = thread_x();
    if thread >= p.threads {
        return;
    }
    let (slot, runs_in_row) = (thread / p.runs, p.heads.get() * p.runs.get());
    let item = slot / p.heads / p.queries;
    let first_run = item * p.rows * runs_in_row + slot % p.heads * p.runs.get() + thread % p.runs;
    let within = |number: i64| number.max(-1).min(i32::MAX.into()) as i32;

    let mut sums = [0.0; N];
    for level in 0..p.levels {
        keep_rolled();
        // SAFETY: each level has a shape and a start.
        let ([sides], [[start]]) =
            unsafe { (p.shapes.rows::<_, 2, 1>([level], within), p.starts.rows([level], within)) };
        let [height, width] = sides.map(|it| it.max(0).cast_unsigned());
        let fits = u64::from(height) * u64::from(width) <= p.rows.into();
        let is_sound = fits & (start >= 0) & (height.max(width) <= LONGEST_SIDE);
        let first_sample = (slot * p.levels + level) * p.points;
        for sample in first_sample..first_sample + if is_sound { p.points } else { 0 } {
            keep_rolled();
            // SAFETY: each slot has a location and a weight for each level and point.
            let ([x, y], weight) = unsafe { (p.locations.row(sample), p.weights.read(sample)) };
            let position = [x * width as f32 - 0.5, y * height as f32 - 0.5];
            let taps = corners(position, [width, height]).map(|corner| {
                let row = start.cast_unsigned().wrapping_add(corner.pixel);
                let exists = corner.is_inside & (row < p.rows);
                let run = if exists { (first_run + row * runs_in_row).cast_signed() } else { -1 };
                // SAFETY: the item has that row, and the kernel was chosen by the type of `value`.
                let channels = unsafe { T::read_run(p.value.cast(), run) };
                (if exists { weight * corner.weight } else { 0.0 }, channels)
            });
            for (weight, channels) in taps {
                sums = core::array::from_fn(|at| mul_add(weight, channels[at], sums[at]));
            }
        }
    }
    // SAFETY: each thread has one run of the output.
    unsafe { T::write_run(p.output.cast(), thread, sums) };
}
