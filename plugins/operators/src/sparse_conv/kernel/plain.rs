//! Float32 multiply-adds. A block brings 16 input channels at a time through shared memory, and each
//! thread sums four rows by four channels.

use core::array;

use trtmend_device::math::mul_add;
use trtmend_device::warp::{self, LANES, lane};
use trtmend_device::{Shared, THREADS, barrier, block_x, block_y, keep_rolled, thread_in_block};

use super::{NONE, Parameters};

const DEPTH: u32 = 16;

/// The threads that bring in the same input channel.
const GROUPS: u32 = THREADS / DEPTH;

/// A line of either tile is so much longer than it need be, which spreads its stores over the banks.
const SKEW: u32 = 4;

const WARPS: u32 = THREADS / LANES;

/// A tile has `CHANNELS` channels, and `16 * BROUGHT` rows.
///
/// # Safety
/// As for the kernels.
#[inline(always)]
pub unsafe fn multiply<const CHANNELS: u32, const BROUGHT: usize>(p: &Parameters) {
    let features = Shared::allocate::<{ (DEPTH * (256 + SKEW)) as usize }>();
    let weights = Shared::allocate::<{ (DEPTH * (64 + SKEW)) as usize }>();
    let has_tap = Shared::allocate::<{ 2 * WARPS as usize }>();
    let rows = GROUPS * BROUGHT as u32;
    let (first_row, first_channel) = (block_x() * rows, block_y() * CHANNELS);
    let (group, depth) = (thread_in_block() / DEPTH, thread_in_block() % DEPTH);
    let (own_rows, own_channels) =
        (thread_in_block() / (CHANNELS / 4) * 4, thread_in_block() % (CHANNELS / 4) * 4);
    let mut sums = [[0.0; 4]; 4];

    // SAFETY: rows and channels are checked or clamped. Each word of a tile has one writer, and a
    // barrier lies on both sides of its reads. The flags of two taps in a row are different words.
    unsafe {
        for tap in 0..p.taps {
            let sources: [u32; BROUGHT] =
                array::from_fn(|j| p.source(tap, first_row + j as u32 * GROUPS + group));
            let flags = has_tap.from(tap % 2 * WARPS);
            let in_warp = warp::any(sources.iter().fold(NONE, |all, it| all & it) != NONE);
            if lane() == 0 {
                flags.store(warp::number(), in_warp.into());
            }
            barrier();
            let mut start =
                if warp::any(flags.load(lane() % WARPS) != 0) { 0 } else { p.input_channels };
            while start < p.input_channels {
                let exists = start + depth < p.input_channels;
                let input = (start + depth).min(p.input_channels - 1);
                let places =
                    sources.map(|it| if it == NONE { 0 } else { it * p.input_channels + input });
                for (j, [value]) in p.features.rows(places).into_iter().enumerate() {
                    let word = if exists & (sources[j] != NONE) { value.to_bits() } else { 0 };
                    features.store(depth * (rows + SKEW) + j as u32 * GROUPS + group, word);
                }
                for j in 0..CHANNELS / GROUPS {
                    let channel = (first_channel + j * GROUPS + group).min(p.channels - 1);
                    let value = p.weight.read((channel * p.taps + tap) * p.input_channels + input);
                    let word = if exists { value.to_bits() } else { 0 };
                    weights.store(depth * (CHANNELS + SKEW) + j * GROUPS + group, word);
                }
                barrier();
                for line in 0..DEPTH.min(p.input_channels - start) {
                    keep_rolled();
                    let left = features.load4(line * (rows + SKEW) + own_rows).map(f32::from_bits);
                    let right =
                        weights.load4(line * (CHANNELS + SKEW) + own_channels).map(f32::from_bits);
                    sums = array::from_fn(|i| {
                        array::from_fn(|j| mul_add(left[i], right[j], sums[i][j]))
                    });
                }
                barrier();
                start += DEPTH;
            }
        }
        for (i, sums) in sums.into_iter().enumerate() {
            let channels = array::from_fn(|j| first_channel + own_channels + j as u32);
            p.finish(first_row + own_rows + i as u32, channels, sums);
        }
    }
}
