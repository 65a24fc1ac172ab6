//! The kernels of `FurthestPointSample`. Each cloud has points, and one block of whole warps.

use super::tree::Tree;
use crate::kernel::kernel;
use crate::{Address, Floats, Kernel};

/// How many points a thread of [`IN_REGISTERS`] holds.
pub const HELD: u32 = 8;

/// The driver's compiler does not know a block's size. 1024 threads would fail to launch wherever it
/// takes more than 64 registers.
pub const MOST_THREADS: u32 = 512;

/// Points of (cloud, point, 3), with fewer than 2^31 rows, and indices of (cloud, sample).
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Parameters {
    pub points: Floats,
    pub indices: Address,
    pub points_per_cloud: u32,
    pub samples: u32,
    pub first_gap: f32,
    /// Points whose squared length is less are never picked.
    pub least_squared_length: f32,
}

/// For blocks of [`MOST_THREADS`], each of which watches over a region: a run of the tree's leaves.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Pruned {
    pub call: Parameters,
    pub tree: Tree,
    /// A word for each of the tree's entries.
    pub gaps: Address,
    /// A multiple of the kernel's leaves in flight.
    pub leaves_per_region: u32,
}

pub const IN_REGISTERS: Kernel<Parameters> =
    kernel!(furthest_point_sample(Parameters) = points::furthest_point_sample::in_registers);

/// Each kernel after the leaves whose loads it issues together.
pub const PRUNED: [(u32, Kernel<Pruned>); 2] = [
    (1, kernel!(furthest_point_pruned_1(Pruned) = points::furthest_point_sample::pruned::<1>)),
    (4, kernel!(furthest_point_pruned_4(Pruned) = points::furthest_point_sample::pruned::<4>)),
];
