//! The kernels of `BallQuery`.

use super::search::{BySlots, InTree, Search};
use crate::Address;
use crate::kernel::kernel;

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Parameters {
    pub search: Search,
    pub indices: Address,
    /// The least squared distance of a hit, other than 0.
    pub least: f32,
    /// The greatest squared distance of a hit.
    pub most: f32,
    pub pads_with_first_hit: bool,
}

pub const SCAN: &BySlots<Parameters> =
    &[(u32::MAX, kernel!(ball_query(Parameters) = points::ball_query::scan))];

pub const DESCEND: &BySlots<InTree<Parameters>> = &[
    (32, kernel!(ball_query_in_tree_32(InTree<Parameters>) = points::ball_query::descend::<1>)),
    (128, kernel!(ball_query_in_tree_128(InTree<Parameters>) = points::ball_query::descend::<4>)),
];
