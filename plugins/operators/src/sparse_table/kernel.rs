//! A hash table of the active cells, with open addressing. It is at most half full.

use trtmend_device::{Global, Indices, Kernel, block_y, kernel, thread_x};

use crate::common::sparse::kernel::{Grid, OUTSIDE, Window, digits, site_at};

trtmend_device::module!();

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Parameters {
    pub coordinates: Indices,
    pub sites: Indices,
    pub rows: u32,
    pub site_count: u32,
    pub grid: Grid,
    pub window: Window,
    pub is_transposed: bool,
    /// Each slot is a cell and its first row, filled with ones at first.
    pub slots: Global<u32>,
    /// The table has 2 to the power of this, which is from 1 to 31, slots.
    pub slot_bits: u32,
    pub table: Global<u32>,
}

pub const INSERT: Kernel<Parameters> = kernel!(sparse_insert(Parameters) = insert);
pub const LOOK_UP: Kernel<Parameters> = kernel!(sparse_look_up(Parameters) = look_up);

/// 2^32 over the golden ratio, which spreads neighbouring cells far apart.
const SCATTERING: u32 = 0x9e37_79b9;

impl Parameters {
    /// The slot that a search for this cell tries after `misses` others.
    fn slot(&self, cell: u32, misses: u32) -> Global<u32> {
        let home = cell.wrapping_mul(SCATTERING) >> (u32::BITS - self.slot_bits);
        self.slots.at(2 * u64::from((home + misses) & ((1 << self.slot_bits) - 1)))
    }
}

#[inline(always)]
unsafe fn insert(p: &Parameters) {
    if thread_x() >= p.rows {
        return;
    }
    // SAFETY: the row exists, slots are masked to the table, and all access to them is atomic.
    unsafe {
        let (cell, mut misses) = (p.grid.cell(site_at(p.coordinates, thread_x())), 0);
        if cell == OUTSIDE {
            return;
        }
        loop {
            let held = p.slot(cell, misses).compare_and_swap(OUTSIDE, cell);
            if held == OUTSIDE || held == cell {
                return p.slot(cell, misses).at(1_u32).reduce_min(thread_x());
            }
            misses += 1;
        }
    }
}

/// A thread has one site, and the tap `block_y`.
#[inline(always)]
unsafe fn look_up(p: &Parameters) {
    if thread_x() >= p.site_count {
        return;
    }
    let taps = digits(block_y(), p.window.kernel);
    // SAFETY: the site exists, slots are masked to the table, and some slot is empty.
    unsafe {
        let mut site = site_at(p.sites, thread_x());
        for (axis, tap) in taps.into_iter().enumerate() {
            site[axis + 1] = match p.is_transposed {
                true => p.window.coarse(axis, site[axis + 1], tap),
                false => p.window.fine(axis, site[axis + 1], tap),
            };
        }
        let (cell, mut misses, mut slot) = (p.grid.cell(site), 0, u64::MAX);
        if cell != OUTSIDE {
            // An empty slot has the row -1.
            loop {
                slot = p.slot(cell, misses).cast::<u64>().load();
                if slot as u32 == cell || slot as u32 == OUTSIDE {
                    break;
                }
                misses += 1;
            }
        }
        p.table.at(block_y() * p.site_count + thread_x()).store((slot >> u32::BITS) as u32);
    }
}
