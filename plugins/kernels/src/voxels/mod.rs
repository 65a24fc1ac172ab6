//! Kernels for voxels and dense grids.

pub mod compact;
pub mod create_voxel_grid;
pub mod fixed_shape_unique;
pub mod scatter_reduce;
pub mod sort;
pub mod voxelize;

use core::num::NonZeroU32;

/// The size of every block of this family.
pub const THREADS: u32 = 256;

/// So that a block can take the counts of all chunks, one for each thread.
pub const MOST_CHUNKS: u32 = THREADS;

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
