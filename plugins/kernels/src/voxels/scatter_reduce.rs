//! The kernels of `ScatterReduce`. They combine in an array of float32 totals, which is the output
//! itself unless that is float16.

use core::num::NonZeroU32;

use crate::kernel::kernel;
use crate::{Address, Floats, Indices, Kernel};

/// The consecutive updates that a thread takes, in one column.
pub const ROWS_PER_THREAD: u32 = 4;

/// The elements that a thread converts, a block's width apart.
pub const ELEMENTS_PER_THREAD: u32 = 4;

/// The NaN that wins every atomic maximum.
pub const HIGHEST_NAN: u32 = 0x7fff_ffff;
/// The NaN that wins every atomic minimum.
pub const LOWEST_NAN: u32 = 0xffff_ffff;

/// Copies an array into one of another type.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Convert {
    pub elements: u32,
    /// The bits that a NaN gets.
    pub nan: u32,
    pub from: Floats,
    pub to: Floats,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Combine {
    pub threads: u32,
    pub columns: NonZeroU32,
    pub rows: u32,
    pub update_rows: u32,
    pub indices: Indices,
    pub updates: Floats,
    pub totals: Address,
}

pub const CONVERT: Kernel<Convert> =
    kernel!(scatter_convert(Convert) = voxels::scatter_reduce::convert);

macro_rules! combiners {
    ($($handle:ident = $name:ident: $reduction:ident;)*) => {$(
        pub const $handle: Kernel<Combine> = kernel!(
            $name(Combine) = voxels::scatter_reduce::combine::<voxels::scatter_reduce::$reduction>
        );
    )*};
}

combiners! {
    SUM = scatter_sum: Sum;
    PRODUCT = scatter_product: Product;
    MAXIMUM = scatter_maximum: Maximum;
    MINIMUM = scatter_minimum: Minimum;
}
