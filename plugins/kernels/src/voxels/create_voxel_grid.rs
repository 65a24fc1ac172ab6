//! The kernels of `CreateVoxelGrid`.

use core::num::NonZeroU32;

use super::compact::Kept;
use crate::kernel::kernel;
use crate::{Address, Indices, Kernel};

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
    pub owners: Address,
}

/// Writes the whole grid. Features are only moved, so the kernels go by the size of their words.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Paint {
    pub threads: u32,
    /// The words in a row of features.
    pub row_words: NonZeroU32,
    /// When channels come first, the stores that fill one channel.
    pub plane_stores: NonZeroU32,
    pub features: Address,
    pub owners: Address,
    pub grid: Address,
}

pub const CLAIM: Kernel<Claim> = kernel!(grid_claim(Claim) = voxels::create_voxel_grid::claim);

macro_rules! painters {
    ($($handle:ident = $name:ident: $body:ident<$($argument:tt),*>;)*) => {$(
        pub const $handle: Kernel<Paint> =
            kernel!($name(Paint) = voxels::create_voxel_grid::$body::<$($argument),*>);
    )*};
}

// `ROWS` put the channels last. `PLANES` put them first, and the wide ones store 16 bytes at once.
painters! {
    ROWS_16 = grid_rows_b16: paint_rows<u16>;
    ROWS_32 = grid_rows_b32: paint_rows<u32>;
    ROWS_128 = grid_rows_b128: paint_rows<[u32; 4]>;
    PLANES_16 = grid_planes_b16: paint_planes<u16, 1>;
    PLANES_32 = grid_planes_b32: paint_planes<u32, 1>;
    WIDE_PLANES_16 = grid_wide_planes_b16: paint_planes<u16, 8>;
    WIDE_PLANES_32 = grid_wide_planes_b32: paint_planes<u32, 4>;
}
