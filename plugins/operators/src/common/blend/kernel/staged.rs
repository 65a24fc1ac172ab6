//! For taps that are scattered over a small plane. Whole planes are copied to shared memory, where
//! scattered reads are cheap.

use core::array;
use core::num::NonZeroU32;

use trtmend_device::math::mul_add;
use trtmend_device::{
    Float, Global, Shared, barrier, block_x, block_y, keep_rolled, thread_in_block,
};

use super::{Layout, Tap};

pub const THREADS: u32 = 512;
pub const QUERIES_PER_THREAD: u32 = 8;
/// All of one batch item.
pub const QUERIES_PER_BLOCK: u32 = THREADS * QUERIES_PER_THREAD;
/// The elements that are staged at once. A plane has at least one, and at most this many.
pub const STAGE: u32 = 4096;

const QUERIES: usize = QUERIES_PER_THREAD as usize;

/// Two stages take turns, so one barrier serves for each. After them is a word that stays 0.
const ZERO: u32 = 2 * STAGE;

/// This thread's part of the first `elements` of `source`.
///
/// # Safety
/// The source has that many.
#[inline(always)]
unsafe fn fetch<T: Float>(source: Global<T>, elements: u32) -> [f32; (STAGE / THREADS) as usize] {
    array::from_fn(|j| {
        let element = thread_in_block() + j as u32 * THREADS;
        let element = if element < elements { element.cast_signed() } else { -1 };
        // SAFETY: an element that the source lacks has become -1, which reads nothing.
        unsafe { source.read_or_zero(element) }
    })
}

/// A thread keeps its queries' taps in registers while the block's share of the planes passes by.
///
/// # Safety
/// As for `blend`, and the plane fits a stage. The whole block makes this call, once.
#[inline(always)]
pub unsafe fn staged_blend<T: Float, const TAPS: usize>(
    layout: &Layout<T>,
    taps_of: impl FnOnce([u32; QUERIES]) -> [[Tap; TAPS]; QUERIES],
) {
    let (queries, plane) = (layout.queries_per_batch, layout.plane as u32);
    let blocks = queries.div_ceil(const { NonZeroU32::new(QUERIES_PER_BLOCK).unwrap() });
    let (batch, queries) = (block_x() / blocks, queries.get());
    let first_query = block_x() % blocks * QUERIES_PER_BLOCK + thread_in_block();
    let first_channel = block_y() * layout.channels_per_thread;
    let first_plane = u64::from(batch) * u64::from(layout.channels) + u64::from(first_channel);
    let mut source = layout.source.at(first_plane * layout.plane);
    let mut output = layout.output.at(first_plane * u64::from(queries) + u64::from(first_query));
    let mut remaining = layout.channels_per_thread.min(layout.channels - first_channel);
    let planes_per_stage = STAGE / plane.max(1);

    // SAFETY: `remaining` counts the planes from `source` on.
    let mut fetched = unsafe { fetch(source, remaining.min(planes_per_stage) * plane) };
    let query = |j| batch * queries + (first_query + j as u32 * THREADS).min(queries - 1);
    let taps = taps_of(array::from_fn(query));
    let term = |tap: Tap| (if tap.inside { tap.offset } else { ZERO }, tap.weight);
    let terms: [_; QUERIES] = array::from_fn(|j| taps[j].map(term));

    let (shared, mut stage) = (Shared::allocate::<{ ZERO as usize + 1 }>(), 0);
    // SAFETY: each word has one writer, and a stage was last read before the previous barrier. A tap
    // is within its staged plane or reads the zero. No other thread has these queries and channels.
    unsafe {
        if thread_in_block() == 0 {
            shared.store(ZERO, 0);
        }
        while remaining > 0 {
            for (j, value) in (0..).zip(&fetched) {
                shared.from(stage + thread_in_block()).store(j * THREADS, value.to_bits());
            }
            barrier();
            let planes = remaining.min(planes_per_stage);
            remaining -= planes;
            source = source.at(planes * plane);
            // These loads are in flight while the stage is used.
            fetched = fetch(source, remaining.min(planes_per_stage) * plane);

            for start in (0..planes).map(|it| stage + it * plane) {
                keep_rolled();
                let add = |sum, &(offset, weight): &(u32, f32)| {
                    let word = shared.from(start).load_up_to(offset, shared.from(ZERO));
                    mul_add(weight, f32::from_bits(word), sum)
                };
                let sums: [_; QUERIES] = array::from_fn(|j| terms[j].iter().fold(-0.0, add));
                for (j, &sum) in (0..).zip(&sums) {
                    output.at(j * THREADS).write_if(first_query + j * THREADS < queries, sum);
                }
                output = output.at(queries);
            }
            stage = STAGE - stage;
        }
    }
}
