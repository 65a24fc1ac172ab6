//! The kernel of `BallQuery`.

use super::search::Search;
use crate::kernel::kernel;
use crate::{Address, Kernel};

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

pub const QUERY: Kernel<Parameters> = kernel!(ball_query(Parameters) = points::ball_query::query);
