use super::{word, word_or};
use crate::device::global::Word;
use crate::device::memory::Float;
use crate::device::thread_x;
use crate::voxels::voxelize::Parameters;

#[inline(always)]
pub unsafe fn locate<T: Float>(p: &Parameters) {
    let point = thread_x();
    if point >= p.total {
        return;
    }
    let row = p.points + u64::from(point) * u64::from(p.features.get()) * T::BYTES;
    // SAFETY: every array has this point, which has at least three features.
    unsafe {
        let (mut cell, mut is_inside) = (0_u32, word_or(p.mask, point, 1) != 0);
        for axis in [2, 1, 0] {
            let coordinate = T::load(row + axis as u64 * T::BYTES);
            let position = (coordinate - p.least[axis]) / p.voxel_size[axis];
            let length = p.lengths[axis].get();
            is_inside &= position >= 0.0 && position < length as f32;
            cell = cell.wrapping_mul(length).wrapping_add(position as u32);
        }
        (if is_inside { cell } else { p.cells }).store(p.pairs.keys, point.into());
        (point % p.points_per_cloud).store(p.pairs.rows, point.into());
    }
}

#[inline(always)]
pub unsafe fn mark(p: &Parameters) {
    let (position, within) = (thread_x(), thread_x() % p.points_per_cloud);
    if position >= p.total {
        return;
    }
    // SAFETY: the sorted rows of a cloud are a permutation of its points.
    unsafe {
        let cell = word(p.pairs.keys, position);
        let starts_run =
            cell < p.cells && (within == 0 || cell != word(p.pairs.keys, position - 1));
        let point = position - within + word(p.pairs.rows, position);
        (if starts_run { position + 1 } else { 0 }).store(p.runs, point.into());
    }
}

/// A thread takes one point's place in one voxel. Most places stay empty.
#[inline(always)]
pub unsafe fn fill<W: Word>(p: &Parameters) {
    if thread_x() >= p.slots {
        return;
    }
    let (voxel, slot) = (thread_x() / p.max_points, thread_x() % p.max_points);
    let (cloud, number) = (voxel / p.max_voxels, voxel % p.max_voxels);
    let base = cloud * p.points_per_cloud.get();
    // SAFETY: only listed voxels and their clouds' positions are read. Each output element has one
    // writer: the thread of its slot, of the voxel's first or last point, or of the cloud's first.
    unsafe {
        let found = word(p.first_points.totals, cloud);
        if number == 0 && slot == 0 {
            found.min(p.max_voxels.get()).store(p.num_voxels, cloud.into());
        }
        if number >= found {
            return;
        }
        let start = word(p.runs, base + word(p.first_points.rows, base + number)) - 1;
        let cell = word(p.pairs.keys, start);
        let has = |slot: u32| {
            slot < p.max_points.get()
                && start + slot < base + p.points_per_cloud.get()
                && word(p.pairs.keys, start + slot) == cell
        };
        if !has(slot) {
            return;
        }
        let features = u64::from(p.features.get());
        let source = u64::from(base + word(p.pairs.rows, start + slot)) * features;
        let target = u64::from(thread_x()) * features;
        for feature in 0..features {
            W::load(p.points, source + feature).store(p.voxels, target + feature);
        }
        if !has(slot + 1) {
            (slot + 1).store(p.num_points, voxel.into());
        }
        if slot == 0 {
            let [width, height, _] = p.lengths;
            let zyx = [cell / width / height, cell / width % height, cell % width];
            for (column, index) in (0..).zip(zyx) {
                index.store(p.coords, 3 * u64::from(voxel) + column);
            }
        }
    }
}
