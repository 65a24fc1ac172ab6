//! The address spaces.
//!
//! Every allocation and variable sits in the middle of an otherwise empty slot of addresses. An
//! address thus names its object, and an overrun cannot land in a neighbour.

mod global;
mod layout;
mod races;
mod storage;
pub mod traffic;

pub use global::Memory;
pub use layout::Layout;
pub use races::RaceDetector;
pub use storage::Storage;

use crate::error::{Access, Cause};
use crate::lanes::{LaneMask, WARP_SIZE};
use crate::types::Space;

/// Generic addresses that agree above this bit are in the same allocation or the same window.
pub const WINDOW_BITS: u32 = 36;

/// What turns an address in `space` into a generic one.
pub fn window(space: Space) -> u64 {
    (space as u64) << WINDOW_BITS
}

pub fn space_of(generic_address: u64) -> Space {
    [Space::Shared, Space::Local, Space::Param]
        .into_iter()
        .find(|&space| (generic_address ^ window(space)) >> WINDOW_BITS == 0)
        .unwrap_or(Space::Global)
}

/// The addresses of one allocation or variable, and where its bytes start in their storage.
#[derive(Clone, Copy)]
pub struct Extent {
    pub address: u64,
    pub start: usize,
    pub size: usize,
}

impl Extent {
    /// Where the `size` bytes at `address` are in the storage.
    #[inline]
    pub fn locate(self, space: Space, address: u64, size: usize) -> Result<usize, Cause> {
        let offset = address.wrapping_sub(self.address) as usize;
        if size <= self.size && offset <= self.size - size {
            Ok(self.start + offset)
        } else {
            Err(Cause::OutOfBounds { space, size, offset: offset as i64, extent: self.size })
        }
    }
}

/// The lanes of one instruction that access the same allocation or variable.
#[derive(Clone)]
pub struct Request {
    pub space: Space,
    pub kind: Access,
    pub warp: usize,
    pub lanes: LaneMask,
    /// The bytes that each lane touches.
    pub size: usize,
    /// In the storage. Other lanes repeat the first of `lanes`, so loops need not skip them.
    pub positions: [usize; WARP_SIZE],
}
