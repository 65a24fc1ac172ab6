//! Float16 on the tensor cores. A warp has 32 rows, and needs no shared memory: the order of the input
//! channels in a sum is free, so each lane takes a run of them from both operands, in one wide load.

use core::array;

use trtmend_device::warp::{self, LANES, lane, multiply_add};
use trtmend_device::{Global, Half, block_x, block_y, keep_rolled};

use super::{NONE, Parameters};

/// Of a block, which has as many threads. The widest kernel's registers allow three such blocks.
pub const ROWS: u32 = 128;

/// # Safety
/// There are `2 * WORDS` halves from here on, aligned to their whole size. `WORDS` is 2 or 4.
#[inline(always)]
unsafe fn words<const WORDS: usize>(halves: Global<Half>) -> [u32; WORDS] {
    // SAFETY: see above.
    let all = unsafe {
        if WORDS == 4 {
            halves.cast::<[u32; 4]>().load()
        } else {
            let pair = halves.cast::<u64>().load();
            [pair as u32, (pair >> u32::BITS) as u32, 0, 0]
        }
    };
    array::from_fn(|j| all[j])
}

/// A step takes `8 * WORDS` input channels, and a tile has `8 * TILES` output channels.
///
/// # Safety
/// As for the kernels. The features and the weight are float16 and aligned to 16 bytes, and the input
/// channels are whole steps.
#[inline(always)]
pub unsafe fn multiply<const WORDS: usize, const TILES: usize>(p: &Parameters) {
    let (first_row, first_channel) =
        (block_x() * ROWS + warp::number() * LANES, block_y() * 8 * TILES as u32);
    let (line, part) = (lane() / 4, lane() % 4);
    let (features, weight) = (p.features.cast::<Half>(), p.weight.cast::<Half>());
    let channels: [u32; TILES] =
        array::from_fn(|j| (first_channel + 8 * j as u32 + line).min(p.channels - 1));
    // For each half of the warp's rows.
    let mut sums = [[[0.0; 4]; TILES]; 2];

    // SAFETY: channels are clamped, and a missing row reads row 0, which exists as some row is read.
    unsafe {
        let mut next = p.source(0, first_row + lane());
        for tap in 0..p.taps {
            let own = next;
            next = p.source((tap + 1).min(p.taps - 1), first_row + lane());
            if !warp::any(own != NONE) {
                continue;
            }
            let sources: [u32; 4] = array::from_fn(|i| warp::from_lane(own, 8 * i as u32 + line));
            let mut start = 0;
            while start < p.input_channels {
                keep_rolled();
                let input = start + part * 2 * WORDS as u32;
                let left = sources.map(|source| {
                    let row = if source == NONE { 0 } else { source };
                    words::<WORDS>(features.at(row * p.input_channels + input))
                        .map(|it| if source == NONE { 0 } else { it })
                });
                let right = channels.map(|it| {
                    words::<WORDS>(weight.at((it * p.taps + tap) * p.input_channels + input))
                });
                for step in 0..WORDS {
                    for (half, sums) in sums.iter_mut().enumerate() {
                        let left = [left[2 * half][step], left[2 * half + 1][step]];
                        *sums = array::from_fn(|j| multiply_add(left, right[j][step], sums[j]));
                    }
                }
                start += 8 * WORDS as u32;
            }
        }
        // In this order, few channels' addresses are alive at once.
        for pair in 0..TILES / 2 {
            for i in 0..4 {
                let tile = |j: usize| 2 * pair + j / 2;
                let channels = array::from_fn(|j| {
                    first_channel + 8 * tile(j) as u32 + 2 * part + j as u32 % 2
                });
                let own: [f32; 4] = array::from_fn(|j| sums[i / 2][tile(j)][i % 2 * 2 + j % 2]);
                p.finish(first_row + 8 * i as u32 + line, channels, own);
            }
        }
    }
}
