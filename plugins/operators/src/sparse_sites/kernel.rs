//! Each input lists the cells that it may reach. Those are sorted, and the distinct ones are kept.

use core::num::NonZeroU32;

use trtmend_device::rows::{Kept, Pairs};
use trtmend_device::{Global, Indices, Kernel, kernel, thread_x};

use crate::common::sparse::kernel::{Grid, OUTSIDE, Window, digits, divided, site_at};

trtmend_device::module!();

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Parameters {
    pub coordinates: Indices,
    pub grid: Grid,
    pub output_grid: Grid,
    pub window: Window,
    pub is_transposed: bool,
    /// How many cells an input may reach: along each axis, and in all.
    pub steps: [i32; 3],
    pub each: NonZeroU32,
    /// Those of all inputs.
    pub candidates: u32,
    /// The key of a candidate that is no cell. It sorts last.
    pub cells: u32,
    /// Unsorted for `REACH`, and sorted afterwards. `MARK` puts its marks in place of the rows.
    pub pairs: Pairs,
    pub marked: Kept,
    pub capacity: u32,
    pub sites: Global<u32>,
    pub count: Global<u32>,
}

pub const REACH: Kernel<Parameters> = kernel!(sparse_reach(Parameters) = reach);
pub const MARK: Kernel<Parameters> = kernel!(sparse_mark(Parameters) = mark);
pub const EMIT: Kernel<Parameters> = kernel!(sparse_emit(Parameters) = emit);

#[inline(always)]
unsafe fn reach(p: &Parameters) {
    if thread_x() >= p.candidates {
        return;
    }
    // SAFETY: there are `each` candidates for every row.
    let mut site = unsafe { site_at(p.coordinates, thread_x() / p.each) };
    let (Window { kernel, stride, padding, dilation }, is_active) =
        (p.window, p.grid.cell(site) != OUTSIDE);
    for (axis, step) in digits(thread_x() % p.each, p.steps).into_iter().enumerate() {
        let (last, offset) = divided(site[axis + 1] + padding[axis], stride[axis]);
        let (tap, rest) = divided(offset + step * stride[axis], dilation[axis]);
        site[axis + 1] = match p.is_transposed {
            true => p.window.fine(axis, site[axis + 1], step),
            false if (rest == 0) & (tap < kernel[axis]) => last - step,
            false => -1,
        };
    }
    let cell = if is_active { p.output_grid.cell(site).min(p.cells) } else { p.cells };
    // SAFETY: there is a pair for each candidate.
    unsafe {
        p.pairs.keys.at(thread_x()).store(cell);
        p.pairs.rows.at(thread_x()).store(0);
    }
}

#[inline(always)]
unsafe fn mark(p: &Parameters) {
    let place = thread_x();
    if place < p.candidates {
        // SAFETY: there is a pair for each candidate.
        unsafe {
            let [cell, before] = [place, place.max(1) - 1].map(|it| p.pairs.keys.at(it).load());
            p.pairs
                .rows
                .at(place)
                .store(((cell < p.cells) & ((place == 0) | (cell != before))).into());
        }
    }
}

#[inline(always)]
unsafe fn emit(p: &Parameters) {
    let row = thread_x();
    // SAFETY: only marked candidates are read, and only rows below the capacity are written.
    unsafe {
        let count = p.marked.totals.load();
        if row == 0 {
            p.count.store(count);
        }
        if row < p.capacity {
            let cell = (row < count).then(|| p.pairs.keys.at(p.marked.rows.at(row).load()).load());
            let site = cell.map_or([-1; 4], |it| p.output_grid.site(it));
            for (column, number) in (0_u64..).zip(site) {
                p.sites.at(4 * u64::from(row) + column).store(number as u32);
            }
        }
    }
}
