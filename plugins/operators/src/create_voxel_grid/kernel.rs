use core::array;
use core::num::NonZeroU32;

use trtmend_device::rows::Kept;
use trtmend_device::{Global, Indices, Kernel, Word, kernel, thread_x};

trtmend_device::module!();

pub const MOST_AXES: usize = 6;

/// The channels that one thread writes when they come first.
pub const CHANNELS_PER_THREAD: u32 = 8;

/// Makes each pair of a kept row of features and one of indices bid for its cell.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Claim {
    pub threads: u32,
    /// The most pairs that an item can have.
    pub pairs: NonZeroU32,
    pub feature_rows: u32,
    pub index_rows: u32,
    pub columns: u32,
    pub cells: u32,
    /// Zeros follow the last axis.
    pub grid_shape: [u32; MOST_AXES],
    pub wraps_negative: bool,
    pub indices: Indices,
    /// Either is null if it keeps every row.
    pub kept_features: Kept,
    pub kept_indices: Kept,
    /// A word for each cell, zero before: one more than its row of features, over the whole batch.
    pub owners: Global<u32>,
}

/// Writes the whole grid. Features are only moved, so the kernels go by the size of their words.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Paint<W> {
    pub threads: u32,
    /// The words in a row of features.
    pub row_words: NonZeroU32,
    /// When channels come first, the stores that fill one channel.
    pub plane_stores: NonZeroU32,
    pub features: Global<W>,
    pub owners: Global<u32>,
    pub grid: Global<W>,
}

pub const CLAIM: Kernel<Claim> = kernel!(grid_claim(Claim) = claim);

// `ROWS` put the channels last. `PLANES` put them first, and the wide ones store 16 bytes at once.
pub const ROWS_16: Kernel<Paint<u16>> = kernel!(grid_rows_b16(Paint<u16>) = paint_rows);
pub const ROWS_32: Kernel<Paint<u32>> = kernel!(grid_rows_b32(Paint<u32>) = paint_rows);
pub const ROWS_128: Kernel<Paint<[u32; 4]>> = kernel!(grid_rows_b128(Paint<[u32; 4]>) = paint_rows);
pub const PLANES_16: Kernel<Paint<u16>> =
    kernel!(grid_planes_b16(Paint<u16>) = paint_planes::<_, 1>);
pub const PLANES_32: Kernel<Paint<u32>> =
    kernel!(grid_planes_b32(Paint<u32>) = paint_planes::<_, 1>);
pub const WIDE_PLANES_16: Kernel<Paint<u16>> =
    kernel!(grid_wide_planes_b16(Paint<u16>) = paint_planes::<_, 8>);
pub const WIDE_PLANES_32: Kernel<Paint<u32>> =
    kernel!(grid_wide_planes_b32(Paint<u32>) = paint_planes::<_, 4>);

/// Later pairs have later rows of features, so the highest bid is the last duplicate's.
#[inline(always)]
unsafe fn claim(p: &Claim) {
    let (item, pair) = (thread_x() / p.pairs, thread_x() % p.pairs);
    // SAFETY: both lists have this pair, and each index is compared with its axis before use.
    unsafe {
        let total = |kept: Kept| kept.totals.load_or(item, u32::MAX);
        if thread_x() >= p.threads || pair >= total(p.kept_features).min(total(p.kept_indices)) {
            return;
        }
        let listed =
            |list: Global<u32>, rows: u32| item * rows + list.load_or(item * rows + pair, pair);
        let source = listed(p.kept_features.rows, p.feature_rows);
        let first = u64::from(listed(p.kept_indices.rows, p.index_rows)) * u64::from(p.columns);
        let (mut cell, mut is_inside) = (0_u32, true);
        for (column, length) in (0..).zip(p.grid_shape) {
            if length > 0 {
                let mut index = p.indices.load(first + column);
                if p.wraps_negative && index < 0 {
                    index += i64::from(length);
                }
                is_inside &= index.cast_unsigned() < length.into();
                cell = cell.wrapping_mul(length).wrapping_add(index as u32);
            }
        }
        if is_inside {
            p.owners.at(item * p.cells + cell).fetch_max(source + 1);
        }
    }
}

/// One word of an owner's features, or zeros if there is no owner.
///
/// # Safety
/// As for the kernels. `claim` wrote the owner, and a row has this column.
#[inline(always)]
unsafe fn feature<W: Word + Default>(p: &Paint<W>, owner: u32, column: u32) -> W {
    let Some(row) = owner.checked_sub(1) else { return W::default() };
    let index = u64::from(row) * u64::from(p.row_words.get()) + u64::from(column);
    // SAFETY: an owner other than 0 is one more than a row of features.
    unsafe { p.features.at(index).load() }
}

/// A thread writes one word of one cell.
#[inline(always)]
unsafe fn paint_rows<W: Word + Default>(p: &Paint<W>) {
    let (cell, column) = (thread_x() / p.row_words, thread_x() % p.row_words);
    if thread_x() < p.threads {
        // SAFETY: there is a thread for each word of the grid.
        unsafe { p.grid.at(thread_x()).store(feature(p, p.owners.at(cell).load(), column)) }
    }
}

/// A thread writes `CELLS` neighbouring cells in a few channels, and reads their owners once.
#[inline(always)]
unsafe fn paint_planes<W: Word + Default + Into<u32>, const CELLS: usize>(p: &Paint<W>) {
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
///
/// # Safety
/// There is such a run.
#[inline(always)]
unsafe fn load_owners<const CELLS: usize>(owners: Global<u32>, run: u32) -> [u32; CELLS] {
    // SAFETY: owners start on a boundary of the workspace, so a run of 4 or 8 is aligned.
    array::from_fn(|cell| unsafe {
        match CELLS {
            1 => owners.at(run).load(),
            // The loads are pure, so each four cells share one.
            _ => owners.cast::<[u32; 4]>().at(run * CELLS as u32 / 4 + cell as u32 / 4).load()
                [cell % 4],
        }
    })
}

/// Writes one word, or 16 bytes of them, with one instruction.
///
/// # Safety
/// The grid has this place, in units of the store's size, and no other thread does.
#[inline(always)]
unsafe fn store_cells<W: Word + Into<u32>, const CELLS: usize>(
    values: [W; CELLS],
    grid: Global<W>,
    place: u64,
) {
    let packed = |at: usize| match CELLS {
        8 => values[2 * at].into() | values[2 * at + 1].into() << 16,
        _ => values[at].into(),
    };
    // SAFETY: the plan picks a wide kernel only for a grid that is aligned to 16 bytes.
    unsafe {
        match CELLS {
            1 => grid.at(place).store(values[0]),
            _ => grid.cast::<[u32; 4]>().at(place).store(array::from_fn(packed)),
        }
    }
}
