use core::array;
use core::num::NonZeroU32;

use super::{word, word_or};
use crate::Address;
use crate::device::global::{Word, atomic_max};
use crate::device::thread_x;
use crate::voxels::compact::Kept;
use crate::voxels::create_voxel_grid::{CHANNELS_PER_THREAD, Claim, Paint};

/// Later pairs have later rows of features, so the highest bid is the last duplicate's.
#[inline(always)]
pub unsafe fn claim(p: &Claim) {
    let (item, pair) = (thread_x() / p.pairs, thread_x() % p.pairs);
    // SAFETY: both lists have this pair, and each index is compared with its axis before use.
    unsafe {
        let total = |kept: Kept| word_or(kept.totals, item, u32::MAX);
        if thread_x() >= p.threads || pair >= total(p.kept_features).min(total(p.kept_indices)) {
            return;
        }
        let listed = |list, rows: u32| item * rows + word_or(list, item * rows + pair, pair);
        let source = listed(p.kept_features.rows, p.feature_rows);
        let first = u64::from(listed(p.kept_indices.rows, p.index_rows)) * u64::from(p.columns);
        let (mut cell, mut is_inside) = (0_u32, true);
        for (column, length) in (0..).zip(p.grid_shape) {
            if length > 0 {
                let mut index = if p.indices.is_wide {
                    u64::load(p.indices.address, first + column).cast_signed()
                } else {
                    u32::load(p.indices.address, first + column).cast_signed().into()
                };
                if p.wraps_negative && index < 0 {
                    index += i64::from(length);
                }
                is_inside &= index.cast_unsigned() < length.into();
                cell = cell.wrapping_mul(length).wrapping_add(index as u32);
            }
        }
        if is_inside {
            atomic_max(p.owners, (item * p.cells + cell).into(), source + 1);
        }
    }
}

/// One word of an owner's features, or zeros if there is no owner.
#[inline(always)]
unsafe fn feature<W: Word + Default>(p: &Paint, owner: u32, column: u32) -> W {
    let Some(row) = owner.checked_sub(1) else { return W::default() };
    let index = u64::from(row) * u64::from(p.row_words.get()) + u64::from(column);
    // SAFETY: the caller's: `claim` wrote the owner, and a row has this column.
    unsafe { W::load(p.features, index) }
}

/// A thread writes one word of one cell.
#[inline(always)]
pub unsafe fn paint_rows<W: Word + Default>(p: &Paint) {
    let (cell, column) = (thread_x() / p.row_words, thread_x() % p.row_words);
    if thread_x() < p.threads {
        // SAFETY: there is a thread for each word of the grid.
        unsafe { feature::<W>(p, word(p.owners, cell), column).store(p.grid, thread_x().into()) }
    }
}

/// A thread writes `CELLS` neighbouring cells in a few channels, and reads their owners once.
#[inline(always)]
pub unsafe fn paint_planes<W: Word + Default + Into<u32>, const CELLS: usize>(p: &Paint) {
    if thread_x() >= p.threads {
        return;
    }
    let (channels, stores) = (p.row_words.get(), p.plane_stores.get());
    let shares = p.row_words.div_ceil(const { NonZeroU32::new(CHANNELS_PER_THREAD).unwrap() });
    let (plane, store) = (thread_x() / p.plane_stores, thread_x() % p.plane_stores);
    let (item, first) = (plane / shares, plane % shares * CHANNELS_PER_THREAD);
    let mut place = (u64::from(item) * u64::from(channels) + u64::from(first)) * u64::from(stores)
        + u64::from(store);
    // SAFETY: a plane is a whole number of stores, and each has one thread.
    unsafe {
        let owners = load_owners::<CELLS>(p.owners, item * stores + store);
        let is_empty = owners.iter().fold(0, |any, owner| any | owner) == 0;
        for channel in first..channels.min(first + CHANNELS_PER_THREAD) {
            let mut values = [W::default(); CELLS];
            if !is_empty {
                values = owners.map(|owner| feature(p, owner, channel));
            }
            store_cells(values, p.grid, place);
            place += u64::from(stores);
        }
    }
}

/// The `run`-th `CELLS` owners.
#[inline(always)]
unsafe fn load_owners<const CELLS: usize>(owners: Address, run: u32) -> [u32; CELLS] {
    // SAFETY: the caller's: there is such a run.
    array::from_fn(|cell| unsafe {
        match CELLS {
            1 => word(owners, run),
            // The loads are pure, so each four cells share one.
            _ => <[u32; 4]>::load(owners, (run * CELLS as u32 / 4 + cell as u32 / 4).into())
                [cell % 4],
        }
    })
}

/// Writes one word, or 16 bytes of them, with one instruction.
#[inline(always)]
unsafe fn store_cells<W: Word + Into<u32>, const CELLS: usize>(
    values: [W; CELLS],
    grid: Address,
    place: u64,
) {
    let packed = |at: usize| match CELLS {
        8 => values[2 * at].into() | values[2 * at + 1].into() << 16,
        _ => values[at].into(),
    };
    // SAFETY: the caller's: the grid has this place, in units of the store's size.
    unsafe {
        match CELLS {
            1 => values[0].store(grid, place),
            _ => array::from_fn::<_, 4, _>(packed).store(grid, place),
        }
    }
}
