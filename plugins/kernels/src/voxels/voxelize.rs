//! The kernels of `Voxelize`. Sorted by cell, the points of a voxel are a run.

use core::num::NonZeroU32;

use super::compact::Kept;
use super::sort::Pairs;
use crate::kernel::{float_kernels, kernel};
use crate::{Address, Kernel};

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Parameters {
    /// The points in the whole batch.
    pub total: u32,
    pub points_per_cloud: NonZeroU32,
    pub features: NonZeroU32,
    pub max_points: NonZeroU32,
    pub max_voxels: NonZeroU32,
    /// The points that `voxels` has room for.
    pub slots: u32,
    /// Along x, y and z.
    pub least: [f32; 3],
    pub voxel_size: [f32; 3],
    pub lengths: [NonZeroU32; 3],
    /// The key of a dropped point.
    pub cells: u32,
    pub points: Address,
    /// Null to keep every point.
    pub mask: Address,
    /// Each point's cell and number: as `LOCATE` leaves them, and sorted for the others.
    pub pairs: Pairs,
    /// A word for each point: one more than where its run starts if it is the first, else 0.
    pub runs: Address,
    pub first_points: Kept,
    /// Zero before `FILL`, as are `coords` and `num_points`.
    pub voxels: Address,
    pub coords: Address,
    pub num_points: Address,
    pub num_voxels: Address,
}

float_kernels!(LOCATE: Parameters = voxels::voxelize::locate
    as voxelize_locate_f32, voxelize_locate_f16);
pub const MARK: Kernel<Parameters> = kernel!(voxelize_mark(Parameters) = voxels::voxelize::mark);
pub const FILL_16: Kernel<Parameters> =
    kernel!(voxelize_fill_b16(Parameters) = voxels::voxelize::fill::<u16>);
pub const FILL_32: Kernel<Parameters> =
    kernel!(voxelize_fill_b32(Parameters) = voxels::voxelize::fill::<u32>);
