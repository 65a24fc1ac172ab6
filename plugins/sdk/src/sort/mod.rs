mod kernel;

use std::ops::Range;

use kernel::{CHUNKS_PER_GROUP, DIGITS};
use trtmend_device::rows::{DIGIT_BITS, Pairs};
use trtmend_device::{Global, Module};

use crate::chunks::Rows;
use crate::launch::{Result, Scratch, Stream};

/// A stable radix sort of 32-bit keys with their row numbers, within each item of a batch.
#[derive(Clone, Copy, Debug)]
pub struct Sort {
    rows: Rows,
    /// The first holds the input, and each pass moves the pairs to the other.
    pub pairs: [Pairs; 2],
    chunk_counts: Global<u32>,
    group_counts: [Global<u32>; 2],
    /// The word that holds the keys' width, beyond which a pass does nothing. Null unless set.
    pub key_bits: Global<u32>,
    /// How many rows of each item are sorted. Null, for all of them, unless set.
    pub lengths: Global<u32>,
}

impl Sort {
    /// For the list of a plan that uses this.
    pub const MODULE: &Module = &kernel::MODULE;

    /// Takes what it needs of the workspace. `row_numbers` has a word for each row.
    pub fn new(rows: Rows, row_numbers: Global<u32>, scratch: &mut Scratch) -> Self {
        let mut column = || scratch.take(rows.total);
        let pairs =
            [Pairs { keys: column(), rows: row_numbers }, Pairs { keys: column(), rows: column() }];
        let mut table = |each: u32| scratch.take(u64::from(rows.items * each) * u64::from(DIGITS));
        let groups = rows.most_chunks().div_ceil(CHUNKS_PER_GROUP);
        let (chunk_counts, group_counts) =
            (table(rows.most_chunks()), [table(groups), table(groups)]);
        Self {
            rows,
            pairs,
            chunk_counts,
            group_counts,
            key_bits: Global::NULL,
            lengths: Global::NULL,
        }
    }

    /// Sorts by these bits of the keys, after all lower ones. Gives where the pairs then are.
    pub fn run(&self, bits: Range<u32>, stream: &Stream) -> Result<Pairs> {
        let [first, second] = self.group_counts;
        if bits.start == 0 {
            stream.fill(first.cast::<u8>(), second.address() - first.address(), 0)?;
        }
        let side = |bit: u32| bit.div_ceil(DIGIT_BITS) as usize % 2;
        for first_bit in bits.clone().step_by(DIGIT_BITS as usize) {
            let (own, other) = (side(first_bit), 1 - side(first_bit));
            let parameters = kernel::Parameters {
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
            stream.launch(&kernel::COUNT, self.rows.block_for_each_chunk(), parameters)?;
            stream.launch(&kernel::SCATTER, self.rows.block_for_each_chunk(), parameters)?;
        }
        Ok(self.pairs[side(bits.end)])
    }
}
