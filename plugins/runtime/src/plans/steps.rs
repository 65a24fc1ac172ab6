//! The scratch memory, compaction and sort that plans share.

use std::num::NonZeroU32;
use std::ops::Range;

use trtmend_kernels::voxels::compact::{self, Kept};
use trtmend_kernels::voxels::sort::{self, CHUNKS_PER_GROUP, DIGIT_BITS, DIGITS, Pairs, TILE};
use trtmend_kernels::voxels::{Chunks, MOST_CHUNKS, THREADS};
use trtmend_kernels::{Address, Kernel};

use crate::cuda::{Geometry, Stream};
use crate::error::Result;
use crate::tensor::{Tensor, count};

pub const WORD_BYTES: u64 = 4;

/// Hands out arrays from the workspace. From address 0, it measures what a plan needs.
pub struct Scratch(pub Address);

impl Scratch {
    const ALIGNMENT: u64 = 256;

    pub fn words(&mut self, count: impl Into<u64>) -> Address {
        let start = self.0;
        self.0 += (count.into() * WORD_BYTES).next_multiple_of(Self::ALIGNMENT);
        start
    }

    /// The size of what `lay_out` takes, which must not shrink as the inputs grow.
    pub fn measure<T>(lay_out: impl FnOnce(&mut Self) -> Result<T>) -> Result<usize> {
        let mut scratch = Self(0);
        lay_out(&mut scratch)?;
        Ok(scratch.0 as usize)
    }
}

/// Launches at least this many threads, if any.
pub fn launch<P>(stream: &Stream, kernel: &Kernel<P>, threads: u32, parameters: P) -> Result<()> {
    if threads == 0 {
        return Ok(());
    }
    stream.launch(kernel, blocks(threads.div_ceil(THREADS), 1), parameters)
}

pub fn blocks(x: u32, y: u32) -> Geometry {
    Geometry { blocks: [x, y, 1], threads_per_block: THREADS }
}

/// A length that a kernel divides by. If it is 0, no thread gets that far.
pub fn divisor(length: u32) -> NonZeroU32 {
    NonZeroU32::new(length).unwrap_or(NonZeroU32::MIN)
}

/// The kernels take a null address for a mask that is omitted.
pub fn mask(inputs: &[Tensor], position: usize) -> Address {
    inputs.get(position).map_or(0, |mask| mask.address)
}

/// The lengths of a (batch, rows, columns) tensor. A matrix is a batch of one.
#[derive(Clone, Copy)]
pub struct Rows {
    pub items: u32,
    pub per_item: u32,
    pub total: u32,
    pub columns: u32,
}

impl Rows {
    pub fn of(tensor: &Tensor) -> Result<Self> {
        let (shape, rank) = (&tensor.shape, tensor.shape.len());
        Ok(Self {
            items: count("items in the batch", &shape[..rank - 2])?,
            per_item: count("rows", &shape[rank - 2..rank - 1])?,
            total: count("rows in the batch", &shape[..rank - 1])?,
            columns: count("columns", &shape[rank - 1..])?,
        })
    }

    /// No fewer than the chunks of an item of this or any smaller size.
    fn most_chunks(self) -> u32 {
        self.per_item.div_ceil(TILE).clamp(1, MOST_CHUNKS)
    }

    fn chunks(self) -> Chunks {
        let rows_per_chunk = self.per_item.div_ceil(MOST_CHUNKS).max(1).next_multiple_of(TILE);
        let per_item = divisor(self.per_item.div_ceil(rows_per_chunk));
        Chunks { rows_per_item: self.per_item, rows_per_chunk, per_item }
    }

    fn block_for_each_chunk(self) -> Geometry {
        blocks(self.items * self.chunks().per_item.get(), 1)
    }
}

/// Lists the rows that a mask keeps.
pub struct Compaction {
    rows: Rows,
    counts: Address,
    pub kept: Kept,
}

impl Compaction {
    pub fn new(rows: Rows, scratch: &mut Scratch) -> Self {
        let kept = Kept { rows: scratch.words(rows.total), totals: scratch.words(rows.items) };
        Self { rows, counts: scratch.words(rows.items * rows.most_chunks()), kept }
    }

    /// There must be at least one item.
    pub fn run(&self, mask: Address, stream: &Stream) -> Result<()> {
        let Self { rows, counts, kept } = *self;
        let parameters = compact::Parameters { chunks: rows.chunks(), mask, counts, kept };
        stream.launch(&compact::COUNT, rows.block_for_each_chunk(), parameters)?;
        stream.launch(&compact::LIST, rows.block_for_each_chunk(), parameters)
    }
}

/// A radix sort of the rows of each item, of which there must be at least one.
pub struct Sort {
    rows: Rows,
    /// The first holds the input, and each pass moves the pairs to the other.
    pub pairs: [Pairs; 2],
    chunk_counts: Address,
    group_counts: [Address; 2],
    /// As in [`sort::Parameters`]. Both are null unless set.
    pub key_bits: Address,
    pub lengths: Address,
}

impl Sort {
    /// `row_numbers` has a word for each row.
    pub fn new(rows: Rows, row_numbers: Address, scratch: &mut Scratch) -> Self {
        let mut column = || scratch.words(rows.total);
        let pairs =
            [Pairs { keys: column(), rows: row_numbers }, Pairs { keys: column(), rows: column() }];
        let mut table = |each: u32| scratch.words(u64::from(rows.items * each) * u64::from(DIGITS));
        let groups = rows.most_chunks().div_ceil(CHUNKS_PER_GROUP);
        let (chunk_counts, group_counts) =
            (table(rows.most_chunks()), [table(groups), table(groups)]);
        Self { rows, pairs, chunk_counts, group_counts, key_bits: 0, lengths: 0 }
    }

    /// Sorts by these bits of the keys, after all lower ones. Gives where the pairs then are.
    pub fn run(&self, bits: Range<u32>, stream: &Stream) -> Result<Pairs> {
        let [first, second] = self.group_counts;
        if bits.start == 0 {
            stream.fill(first, second - first, 0)?;
        }
        let side = |bit: u32| bit.div_ceil(DIGIT_BITS) as usize % 2;
        for first_bit in bits.clone().step_by(DIGIT_BITS as usize) {
            let (own, other) = (side(first_bit), 1 - side(first_bit));
            let parameters = sort::Parameters {
                chunks: self.rows.chunks(),
                first_bit,
                key_bits: self.key_bits,
                lengths: self.lengths,
                from: self.pairs[own],
                to: self.pairs[other],
                chunk_counts: self.chunk_counts,
                group_counts: self.group_counts[own],
                next_group_counts: self.group_counts[other],
            };
            stream.launch(&sort::COUNT, self.rows.block_for_each_chunk(), parameters)?;
            stream.launch(&sort::SCATTER, self.rows.block_for_each_chunk(), parameters)?;
        }
        Ok(self.pairs[side(bits.end)])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chunks_cover_the_rows_and_fit_the_workspace() {
        for length in [0, 1, TILE, TILE + 1, TILE * MOST_CHUNKS + 1, 1_000_000, i32::MAX as u32] {
            let rows = Rows { items: 1, per_item: length, total: length, columns: 1 };
            let Chunks { rows_per_chunk, per_item, .. } = rows.chunks();
            assert!(per_item.get() <= rows.most_chunks(), "{length}");
            assert!(per_item.get() * rows_per_chunk >= length, "{length}");
        }
    }
}
