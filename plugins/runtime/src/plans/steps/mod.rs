//! The scratch memory, compaction and sort that plans share.

mod compaction;
mod rows;
mod scratch;
mod sort;

use std::num::NonZeroU32;

pub use compaction::Compaction;
pub use rows::Rows;
pub use scratch::{Scratch, WORD_BYTES};
pub use sort::Sort;
use trtmend_kernels::Kernel;
use trtmend_kernels::voxels::THREADS;

use crate::cuda::{Geometry, Stream};
use crate::error::Result;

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
