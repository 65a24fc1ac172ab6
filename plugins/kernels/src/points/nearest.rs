//! The kernels of `Knn` and `ThreeNN`.

use super::search::{BySlots, InTree, Search};
use crate::kernel::kernel;
use crate::{Address, Floats};

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Parameters {
    pub search: Search,
    pub distances: Floats,
    pub indices: Address,
    pub is_squared: bool,
}

pub const SCAN: &BySlots<Parameters> = &[
    (32, kernel!(nearest_32(Parameters) = points::nearest::scan::<1>)),
    (128, kernel!(nearest_128(Parameters) = points::nearest::scan::<4>)),
];

pub const DESCEND: &BySlots<InTree<Parameters>> = &[
    (32, kernel!(nearest_in_tree_32(InTree<Parameters>) = points::nearest::descend::<1>)),
    (128, kernel!(nearest_in_tree_128(InTree<Parameters>) = points::nearest::descend::<4>)),
];
