//! Sorted by cell, the points of a voxel are a run.

use core::num::NonZeroU32;

use trtmend_device::rows::{Kept, Pairs};
use trtmend_device::{Float, Global, Half, Kernel, Word, kernel, thread_x};

trtmend_device::module!();

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Parameters<T> {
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
    pub points: Global<T>,
    /// Null to keep every point.
    pub mask: Global<u32>,
    /// Each point's cell and number: as `locate` leaves them, and sorted for the others.
    pub pairs: Pairs,
    /// As [`Marking::runs`].
    pub runs: Global<u32>,
    pub first_points: Kept,
    /// Zero before `fill`, as are `coords` and `num_points`.
    pub voxels: Global<T>,
    pub coords: Global<u32>,
    pub num_points: Global<u32>,
    pub num_voxels: Global<u32>,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Marking {
    pub total: u32,
    pub points_per_cloud: NonZeroU32,
    pub cells: u32,
    pub pairs: Pairs,
    /// A word for each point: one more than where its run starts if it is the first, else 0.
    pub runs: Global<u32>,
}

pub struct Voxelizers<T> {
    pub locate: Kernel<Parameters<T>>,
    pub fill: Kernel<Parameters<T>>,
}

pub const FLOAT32: Voxelizers<f32> = Voxelizers {
    locate: kernel!(voxelize_locate_f32(Parameters<f32>) = locate),
    fill: kernel!(voxelize_fill_b32(Parameters<f32>) = fill),
};

pub const FLOAT16: Voxelizers<Half> = Voxelizers {
    locate: kernel!(voxelize_locate_f16(Parameters<Half>) = locate),
    fill: kernel!(voxelize_fill_b16(Parameters<Half>) = fill),
};

pub const MARK: Kernel<Marking> = kernel!(voxelize_mark(Marking) = mark);

#[inline(always)]
unsafe fn locate<T: Float>(p: &Parameters<T>) {
    let point = thread_x();
    if point >= p.total {
        return;
    }
    let row = p.points.at(u64::from(point) * u64::from(p.features.get()));
    // SAFETY: every array has this point, which has at least three features.
    unsafe {
        let (mut cell, mut is_inside) = (0_u32, p.mask.load_or(point, 1) != 0);
        for axis in [2, 1, 0] {
            let coordinate = row.at(axis as u64).read();
            let position = (coordinate - p.least[axis]) / p.voxel_size[axis];
            let length = p.lengths[axis].get();
            is_inside &= position >= 0.0 && position < length as f32;
            cell = cell.wrapping_mul(length).wrapping_add(position as u32);
        }
        p.pairs.keys.at(point).store(if is_inside { cell } else { p.cells });
        p.pairs.rows.at(point).store(point % p.points_per_cloud);
    }
}

#[inline(always)]
unsafe fn mark(p: &Marking) {
    let (position, within) = (thread_x(), thread_x() % p.points_per_cloud);
    if position >= p.total {
        return;
    }
    // SAFETY: the sorted rows of a cloud are a permutation of its points.
    unsafe {
        let cell = p.pairs.keys.at(position).load();
        let starts_run =
            cell < p.cells && (within == 0 || cell != p.pairs.keys.at(position - 1).load());
        let point = position - within + p.pairs.rows.at(position).load();
        p.runs.at(point).store(if starts_run { position + 1 } else { 0 });
    }
}

/// A thread takes one point's place in one voxel. Most places stay empty.
#[inline(always)]
unsafe fn fill<W: Word>(p: &Parameters<W>) {
    if thread_x() >= p.slots {
        return;
    }
    let (voxel, slot) = (thread_x() / p.max_points, thread_x() % p.max_points);
    let (cloud, number) = (voxel / p.max_voxels, voxel % p.max_voxels);
    let base = cloud * p.points_per_cloud.get();
    // SAFETY: only listed voxels and their clouds' positions are read. Each output element has one
    // writer: the thread of its slot, of the voxel's first or last point, or of the cloud's first.
    unsafe {
        let found = p.first_points.totals.at(cloud).load();
        if number == 0 && slot == 0 {
            p.num_voxels.at(cloud).store(found.min(p.max_voxels.get()));
        }
        if number >= found {
            return;
        }
        let start = p.runs.at(base + p.first_points.rows.at(base + number).load()).load() - 1;
        let cell = p.pairs.keys.at(start).load();
        let has = |slot: u32| {
            slot < p.max_points.get()
                && start + slot < base + p.points_per_cloud.get()
                && p.pairs.keys.at(start + slot).load() == cell
        };
        if !has(slot) {
            return;
        }
        let features = u64::from(p.features.get());
        let source = u64::from(base + p.pairs.rows.at(start + slot).load()) * features;
        let target = u64::from(thread_x()) * features;
        for feature in 0..features {
            p.voxels.at(target + feature).store(p.points.at(source + feature).load());
        }
        if !has(slot + 1) {
            p.num_points.at(voxel).store(slot + 1);
        }
        if slot == 0 {
            let [width, height, _] = p.lengths;
            let zyx = [cell / width / height, cell / width % height, cell % width];
            for (column, index) in (0..).zip(zyx) {
                p.coords.at(3 * u64::from(voxel) + column).store(index);
            }
        }
    }
}
