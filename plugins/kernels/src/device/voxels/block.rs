//! A block's share of the rows, and sums over its threads.

use crate::device::shared::{Shared, barrier};
use crate::device::warp::{LANES, from_before, lane};
use crate::device::{block_x, thread_in_block};
use crate::voxels::{Chunks, THREADS};

pub const WARPS: u32 = THREADS / LANES;

pub fn warp() -> u32 {
    thread_in_block() / LANES
}

/// The rows of one item that this block takes.
pub struct Chunk {
    pub item: u32,
    /// Among the item's chunks.
    pub number: u32,
    /// The item's first row in the batch.
    pub base: u32,
    pub start: u32,
    pub end: u32,
}

impl Chunks {
    #[inline(always)]
    pub(super) fn own(&self) -> Chunk {
        let (item, number) = (block_x() / self.per_item, block_x() % self.per_item);
        let start = number * self.rows_per_chunk;
        let end = (start + self.rows_per_chunk).min(self.rows_per_item);
        Chunk { item, number, base: item * self.rows_per_item, start, end }
    }
}

/// Prefix sums across the block.
#[derive(Clone, Copy)]
pub struct Scan(Shared);

impl Scan {
    /// As for [`Shared::allocate`], a kernel calls this once.
    #[inline(always)]
    pub fn new() -> Self {
        Self(Shared::allocate::<{ WARPS as usize }>())
    }

    /// The sum of `value` over the threads before this one, and over all. All must call together.
    #[inline(always)]
    pub fn sums(self, value: u32) -> (u32, u32) {
        let mut running = value;
        for step in 0..LANES.ilog2() {
            running += from_before(running, 1 << step) * u32::from(lane() >= 1 << step);
        }
        // SAFETY: each warp writes its own word, and barriers stand on both sides of the reads.
        unsafe {
            if lane() == LANES - 1 {
                self.0.store(warp(), running);
            }
            barrier();
            let (mut before, mut total) = (running - value, 0);
            for (other, sum) in (0..).zip([self.0.load4(0), self.0.load4(4)].as_flattened()) {
                before += if other < warp() { *sum } else { 0 };
                total += sum;
            }
            barrier();
            (before, total)
        }
    }
}
