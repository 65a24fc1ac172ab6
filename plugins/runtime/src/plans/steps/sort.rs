use std::ops::Range;

use trtmend_kernels::Address;
use trtmend_kernels::voxels::sort::{self, CHUNKS_PER_GROUP, DIGIT_BITS, DIGITS, Pairs};

use super::{Rows, Scratch};
use crate::cuda::Stream;
use crate::error::Result;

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
