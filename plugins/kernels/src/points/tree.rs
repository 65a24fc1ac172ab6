//! A spatial index of large clouds, built anew in each call.
//!
//! Points are sorted by their cell in a grid, along a Hilbert curve. Each 32 in a row are a leaf,
//! each 32 leaves a branch, and both have a bounding box. The grid decides only how tight the boxes
//! are: no result depends on it.

use core::num::NonZeroU32;

use crate::kernel::kernel;
use crate::voxels::sort::Pairs;
use crate::{Address, Floats, Kernel, LANES};

/// The points of a leaf, and the leaves of a branch: one for each lane of a warp.
pub const FAN_OUT: u32 = LANES;
pub const POINTS_PER_BRANCH: u32 = FAN_OUT * FAN_OUT;

/// The grid has 2^this cubic cells along each axis.
pub const AXIS_BITS: u32 = 8;

/// A point's x, y, z and index.
pub const ENTRY_WORDS: u32 = 4;
/// A box's two corners, the lowest index in it, and a spare word.
pub const BOUNDS_WORDS: u32 = 8;

/// Each array runs over all clouds, every one of which is padded to whole branches.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Tree {
    pub entries: Address,
    pub leaves: Address,
    pub branches: Address,
    pub branches_per_cloud: NonZeroU32,
}

/// Points of (cloud, point, 3), with fewer than 2^31 rows. A block has a branch, and a thread a point.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Parameters {
    pub points: Floats,
    pub points_per_cloud: u32,
    /// Each point's cell and index: as `LOCATE` leaves them, and sorted for `BUILD`.
    pub pairs: Pairs,
    pub tree: Tree,
}

pub const LOCATE: Kernel<Parameters> = kernel!(tree_locate(Parameters) = points::tree::locate);
pub const BUILD: Kernel<Parameters> = kernel!(tree_build(Parameters) = points::tree::build);
