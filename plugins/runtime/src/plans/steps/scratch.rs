//! The workspace, as arrays.

use trtmend_kernels::Address;

use crate::error::Result;

pub const WORD_BYTES: u64 = 4;

/// Hands out arrays from the workspace. From address 0, it measures what a plan needs.
pub struct Scratch(pub Address);

impl Scratch {
    const ALIGNMENT: u64 = 256;

    pub fn words(&mut self, count: impl Into<u64>) -> Address {
        let start = self.0;
        self.0 += (count.into() * WORD_BYTES).next_multiple_of(Self::ALIGNMENT);
        start
    }

    /// The size of what `lay_out` takes, which must not shrink as the inputs grow.
    pub fn measure<T>(lay_out: impl FnOnce(&mut Self) -> Result<T>) -> Result<usize> {
        let mut scratch = Self(0);
        lay_out(&mut scratch)?;
        Ok(scratch.0 as usize)
    }
}
