//! The form that neighbour searches share: a warp for each query, which sees every point of its
//! cloud in the order of their indices.

use core::num::NonZeroU32;

use crate::Floats;

pub const QUERIES_PER_BLOCK: u32 = 8;
pub const THREADS_PER_BLOCK: u32 = 32 * QUERIES_PER_BLOCK;

/// Points of (cloud, point, 3) and queries of (cloud, query, 3), each with fewer than 2^31 rows.
///
/// The grid's x axis runs over the blocks of all clouds.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Search {
    pub points: Floats,
    pub queries: Floats,
    pub points_per_cloud: u32,
    pub queries_per_cloud: u32,
    pub blocks_per_cloud: NonZeroU32,
    /// The length of a query's row in each output.
    pub slots: u32,
}
