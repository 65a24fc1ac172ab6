//! What the SDK's sort and compaction leave for an operator's kernels to read.

use crate::global::Global;
use crate::thread::THREADS;

/// The bits of a key that one pass of the sort takes. Its blocks have a thread for each digit.
pub const DIGIT_BITS: u32 = THREADS.ilog2();

/// Keys to sort by, and the rows that they belong to. Both have a word for every row.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Pairs {
    pub keys: Global<u32>,
    pub rows: Global<u32>,
}

/// The rows that a mask keeps, in each item of a batch.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Kept {
    /// As large as the mask. Each item's part begins with the numbers of its kept rows.
    pub rows: Global<u32>,
    /// How many each item has.
    pub totals: Global<u32>,
}
