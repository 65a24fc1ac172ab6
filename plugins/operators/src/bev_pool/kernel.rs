//! Intervals claim their cells. A thread then has sixteen bytes of one cell, which it writes once,
//! so the output needs no clearing.

use core::array;
use core::num::NonZeroU32;

use trtmend_device::math::mul_add;
use trtmend_device::{
    Channels, Floats, Global, Half, Indices, Kernel, keep_rolled, kernel, thread_x,
};

trtmend_device::module!();

/// Every tensor has fewer than 2^31 elements.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Parameters {
    pub depth: Floats,
    pub features: Floats,
    pub depth_indices: Indices,
    pub feature_indices: Indices,
    pub cells: Indices,
    pub starts: Indices,
    pub lengths: Indices,
    pub output: Floats,
    /// For each cell, 0, or one more than the number of its interval.
    pub owners: Global<u32>,
    pub depths: u32,
    pub pixels: u32,
    pub points: u32,
    pub intervals: u32,
    pub cell_count: u32,
    /// Of channels, in one cell.
    pub runs: NonZeroU32,
}

pub const CLAIM: Kernel<Parameters> = kernel!(bev_pool_claim(Parameters) = claim);

pub const SUMS: [Kernel<Parameters>; 4] = [
    kernel!(bev_pool_f32(Parameters) = sum::<f32, 1>),
    kernel!(bev_pool_f32x4(Parameters) = sum::<f32, 4>),
    kernel!(bev_pool_f16(Parameters) = sum::<Half, 1>),
    kernel!(bev_pool_f16x8(Parameters) = sum::<Half, 8>),
];

/// The points whose loads a thread has in flight.
const AT_ONCE: usize = 4;

/// The entries at these places, or -1 for one that is not below `limit`.
///
/// # Safety
/// The list has these places.
#[inline(always)]
unsafe fn entries<const R: usize>(list: Indices, places: [u32; R], limit: u32) -> [i32; R] {
    let narrow = |it: i64| if it.cast_unsigned() < limit.into() { it as i32 } else { -1 };
    // SAFETY: as for this function.
    unsafe { list.rows(places, narrow).map(|[it]| it) }
}

#[inline(always)]
unsafe fn claim(p: &Parameters) {
    let interval = thread_x();
    // SAFETY: each index is held to its list's length before it is used, and the owners are cleared.
    unsafe {
        if interval < p.intervals
            && let [start @ 0..=i32::MAX] = entries(p.starts, [interval], p.points)
            && let [cell @ 0..=i32::MAX] = entries(p.cells, [start.cast_unsigned()], p.cell_count)
            && p.lengths.load(interval.into()) > 0
        {
            p.owners.at(cell.cast_unsigned()).reduce_max(interval + 1);
        }
    }
}

#[inline(always)]
unsafe fn sum<T: Channels<N>, const N: usize>(p: &Parameters) {
    let (thread, mut sums) = (thread_x(), [0.0; N]);
    let (cell, run) = (thread / p.runs, (thread % p.runs).cast_signed());
    if cell >= p.cell_count {
        return;
    }
    // SAFETY: each cell has an owner, and an interval that has claimed it starts at a point.
    let (mut first, length) = unsafe {
        match p.owners.at(cell).load() {
            0 => (0, 0),
            it => (p.starts.load((it - 1).into()) as u32, p.lengths.load((it - 1).into())),
        }
    };
    let end = first + length.min((p.points - first).into()) as u32;
    while first < end {
        keep_rolled();
        let points: [u32; AT_ONCE] = array::from_fn(|at| (first + at as u32).min(end - 1));
        // SAFETY: these are points, and their indices are held to the tensors' lengths. The kernel was
        // chosen by the type of `features`, and none is launched without a depth.
        unsafe {
            let depths = entries(p.depth_indices, points, p.depths);
            let pixels = entries(p.feature_indices, points, p.pixels);
            let weights = p.depth.rows::<1, AT_ONCE>(depths.map(|it| it.max(0).cast_unsigned()));
            for at in 0..AT_ONCE {
                let exists = (first + (at as u32) < end) & (depths[at] >= 0) & (pixels[at] >= 0);
                let place = if exists { pixels[at] * p.runs.get().cast_signed() + run } else { -1 };
                let channels = T::read_run(p.features.cast(), place);
                let weight = if exists { weights[at][0] } else { 0.0 };
                sums = array::from_fn(|channel| mul_add(weight, channels[channel], sums[channel]));
            }
        }
        first += AT_ONCE as u32;
    }
    // SAFETY: each thread has one run of the output.
    unsafe { T::write_run(p.output.cast(), thread, sums) };
}
