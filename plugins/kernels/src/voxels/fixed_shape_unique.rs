//! The kernels of `FixedShapeUnique`.
//!
//! A row's key is its columns side by side, each less its minimum and only as wide as its range.
//! The width is known only on the GPU, so the passes that it does not need return at once.

use core::num::NonZeroU32;

use super::compact::Kept;
use super::sort::Pairs;
use crate::kernel::kernel;
use crate::{Address, Kernel};

#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    Int32,
    Int64,
    Float32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Parameters {
    pub length: u32,
    pub columns: NonZeroU32,
    pub number: Number,
    /// Which 32 bits of the keys `PACK` writes.
    pub word: u32,
    pub rows: Address,
    /// The word that holds how many rows the mask keeps. `sorted[0]` starts with their numbers.
    pub kept: Address,
    /// Two `u64` for each column, zero before `MEASURE`: its maximum, and its minimum's complement.
    pub ranges: Address,
    /// The word in which the first `PACK` leaves the keys' width.
    pub key_bits: Address,
    /// The passes of the sort alternate between these.
    pub sorted: [Pairs; 2],
    /// A word for each sorted row, in which `MARK` says whether it differs from the one before.
    pub marks: Address,
    pub marked: Kept,
    pub unique: Address,
    pub valid: Address,
}

/// The rows that each thread of `MEASURE` takes.
pub const MEASURED_PER_THREAD: u32 = 8;

pub const MEASURE: Kernel<Parameters> =
    kernel!(unique_measure(Parameters) = voxels::fixed_shape_unique::measure);
pub const PACK: Kernel<Parameters> =
    kernel!(unique_pack(Parameters) = voxels::fixed_shape_unique::pack);
pub const MARK: Kernel<Parameters> =
    kernel!(unique_mark(Parameters) = voxels::fixed_shape_unique::mark);
pub const EMIT: Kernel<Parameters> =
    kernel!(unique_emit(Parameters) = voxels::fixed_shape_unique::emit);
