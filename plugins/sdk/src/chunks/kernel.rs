use core::num::NonZeroU32;

use trtmend_device::{THREADS, block_x};

/// So that a block can take the counts of all chunks, one for each thread.
pub const MOST_CHUNKS: u32 = THREADS;

/// A chunk is a whole number of tiles of this many rows.
pub const TILE: u32 = 4 * THREADS;

/// Divides each item of a batch into chunks of rows, one for each block.
///
/// A scan is then two launches: the first counts each chunk, and in the second each block adds up
/// the counts before its own. No block waits for another.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Chunks {
    pub rows_per_item: u32,
    pub rows_per_chunk: u32,
    pub per_item: NonZeroU32,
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
    pub fn own(&self) -> Chunk {
        let (item, number) = (block_x() / self.per_item, block_x() % self.per_item);
        let start = number * self.rows_per_chunk;
        let end = (start + self.rows_per_chunk).min(self.rows_per_item);
        Chunk { item, number, base: item * self.rows_per_item, start, end }
    }
}
