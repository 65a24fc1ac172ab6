//! A warp for each query. It either scans every point of its cloud in the order of their indices, or
//! descends the cloud's tree.

use core::num::NonZeroU32;

use trtmend_device::{Floats, Kernel, LANES, block_x, warp};

use crate::common::tree::kernel::Tree;

pub mod descent;
pub mod ranking;
pub mod scan;

pub const QUERIES_PER_BLOCK: u32 = 8;
pub const THREADS_PER_BLOCK: u32 = LANES * QUERIES_PER_BLOCK;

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

/// A search's parameters, with the tree of its points.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct InTree<P> {
    pub call: P,
    pub tree: Tree,
}

/// Each kernel after the most slots that it can fill, the fastest first.
pub type BySlots<P> = [(u32, Kernel<P>)];

impl Search {
    /// The cloud, and this warp's query in it. A cloud's last block may have warps to spare.
    #[inline(always)]
    pub fn place(&self) -> (u32, u32) {
        let cloud = block_x() / self.blocks_per_cloud;
        let block = block_x() - cloud * self.blocks_per_cloud.get();
        (cloud, block * QUERIES_PER_BLOCK + warp::number())
    }

    #[inline(always)]
    pub fn has_query(&self) -> bool {
        self.place().1 < self.queries_per_cloud
    }

    /// Where this warp's row starts in each output, if it has a query.
    #[inline(always)]
    pub fn first_slot(&self) -> u64 {
        let (cloud, query) = self.place();
        let row = cloud * self.queries_per_cloud + query;
        u64::from(row) * u64::from(self.slots)
    }
}
