//! The form that neighbour searches share: a warp for each query. It either scans every point of
//! its cloud in the order of their indices, or descends the cloud's tree.

use core::num::NonZeroU32;

use super::tree::Tree;
use crate::{Floats, Kernel, LANES};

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
