//! One pass of a stable radix sort of 32-bit keys with their row numbers, within each item.

use super::{Chunks, MOST_CHUNKS, THREADS};
use crate::kernel::kernel;
use crate::{Address, Kernel};

/// A block has a thread for each digit.
pub const DIGITS: u32 = THREADS;
pub const DIGIT_BITS: u32 = DIGITS.ilog2();

pub const KEYS_PER_THREAD: u32 = 4;
/// The keys that a block ranks at once.
pub const TILE: u32 = THREADS * KEYS_PER_THREAD;

/// Counts are also summed by groups of chunks, so that a block reads few to find its offsets.
pub const CHUNKS_PER_GROUP: u32 = MOST_CHUNKS.isqrt();

/// A word of each for every row.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Pairs {
    pub keys: Address,
    pub rows: Address,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Parameters {
    pub chunks: Chunks,
    /// The digit's lowest bit. Past 31, `from` holds a later word of a longer key.
    pub first_bit: u32,
    /// The word that holds the keys' width, beyond which a pass does nothing; or null.
    pub key_bits: Address,
    /// How many rows of each item are sorted; or null for all.
    pub lengths: Address,
    pub from: Pairs,
    pub to: Pairs,
    /// `DIGITS` words for each chunk.
    pub chunk_counts: Address,
    /// `DIGITS` words for each group, zero before `COUNT`.
    pub group_counts: Address,
    /// The next pass's, which `SCATTER` clears.
    pub next_group_counts: Address,
}

pub const COUNT: Kernel<Parameters> = kernel!(sort_count(Parameters) = voxels::sort::count);
pub const SCATTER: Kernel<Parameters> = kernel!(sort_scatter(Parameters) = voxels::sort::scatter);
