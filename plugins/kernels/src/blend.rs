//! The form that interpolating operators share: each query picks a few weighted places in a
//! plane, and takes their sum in every channel.

use core::num::NonZeroU32;

use crate::Address;

/// The channels whose loads a thread issues together. Shares of channels are multiples of it.
pub const CHANNELS_IN_FLIGHT: u32 = 4;

/// A staged kernel copies whole planes to shared memory, where scattered reads are cheap.
pub mod staged {
    pub const THREADS: u32 = 512;
    pub const QUERIES_PER_THREAD: u32 = 8;
    /// All of one batch item.
    pub const QUERIES_PER_BLOCK: u32 = THREADS * QUERIES_PER_THREAD;
    /// The elements that are staged at once. A plane has at least one, and at most this many.
    pub const STAGE: u32 = 4096;
}

/// A source of (batch, channel, plane) and an output of (batch, channel, query).
///
/// The grid's x axis runs over the queries of all batches, and its y axis over shares of the
/// channels. Every count is below 2^31; their products need not be.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub source: Address,
    pub output: Address,
    pub plane: u64,
    pub channels: u32,
    pub channels_per_thread: u32,
    pub queries_per_batch: NonZeroU32,
    pub queries: u32,
}
