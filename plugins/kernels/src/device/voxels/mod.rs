//! GPU code for voxels and dense grids.

mod block;
pub mod compact;
pub mod create_voxel_grid;
pub mod fixed_shape_unique;
pub mod scatter_reduce;
pub mod sort;
pub mod voxelize;

use super::global::Word;
use crate::Address;

/// Word `index` of an array.
///
/// # Safety
/// As for [`Word::load`].
#[inline(always)]
unsafe fn word(array: Address, index: u32) -> u32 {
    // SAFETY: the caller's.
    unsafe { u32::load(array, index.into()) }
}

/// As [`word`], or `otherwise` if the array is null.
#[inline(always)]
unsafe fn word_or(array: Address, index: u32, otherwise: u32) -> u32 {
    // SAFETY: the caller's.
    if array == 0 { otherwise } else { unsafe { word(array, index) } }
}
