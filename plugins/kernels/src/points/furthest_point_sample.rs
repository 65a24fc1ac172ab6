//! The kernel of `FurthestPointSample`.

use crate::kernel::kernel;
use crate::{Address, Floats, Kernel};

/// How many of its points a thread holds in registers. Any others are parked in the workspace.
pub const HELD: u32 = 8;

/// The parked points whose loads a thread issues together.
pub const PARKED_IN_FLIGHT: u32 = 2;

/// A parked point's x, y, z and gap.
pub const PARKED_BYTES: u64 = 16;

/// Points of (cloud, point, 3), with fewer than 2^31 rows, and indices of (cloud, sample).
///
/// Each cloud has points, and one block of whole warps whose threads have room for them all.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Parameters {
    pub points: Floats,
    pub indices: Address,
    /// Room for (cloud, parked, thread) points, aligned to their size.
    pub workspace: Address,
    pub points_per_cloud: u32,
    pub samples: u32,
    pub threads: u32,
    /// How many points each thread parks: a multiple of [`PARKED_IN_FLIGHT`].
    pub parked: u32,
    pub first_gap: f32,
    /// Points whose squared length is less are never picked.
    pub least_squared_length: f32,
}

pub const SAMPLE: Kernel<Parameters> =
    kernel!(furthest_point_sample(Parameters) = points::furthest_point_sample::sample);
