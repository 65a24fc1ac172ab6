//! Lists the rows that a mask keeps, in order.

use super::Chunks;
use crate::kernel::kernel;
use crate::{Address, Kernel};

/// All arrays are of 32-bit words.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Parameters {
    pub chunks: Chunks,
    /// One for each row, or null to keep them all.
    pub mask: Address,
    /// One for each chunk, from `COUNT` to `LIST`.
    pub counts: Address,
    pub kept: Kept,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Kept {
    /// As large as the mask. Each item's part begins with the numbers of its kept rows.
    pub rows: Address,
    /// How many each item has.
    pub totals: Address,
}

pub const COUNT: Kernel<Parameters> = kernel!(compact_count(Parameters) = voxels::compact::count);
pub const LIST: Kernel<Parameters> = kernel!(compact_list(Parameters) = voxels::compact::list);
