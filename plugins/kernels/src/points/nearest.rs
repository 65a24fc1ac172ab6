//! The kernels of `Knn` and `ThreeNN`.

use super::search::Search;
use crate::kernel::kernel;
use crate::{Address, Floats, Kernel};

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Parameters {
    pub search: Search,
    pub distances: Floats,
    pub indices: Address,
    pub is_squared: bool,
}

/// Each kernel after the most slots that it can fill, the fastest first.
pub const FIND: [(u32, Kernel<Parameters>); 2] = [
    (32, kernel!(nearest_32(Parameters) = points::nearest::find::<1>)),
    (128, kernel!(nearest_128(Parameters) = points::nearest::find::<4>)),
];
