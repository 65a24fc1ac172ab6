//! Bytes that remember whether they were ever written.

use std::ops::Range;

pub struct Storage {
    bytes: Vec<u8>,
    initialized: Vec<bool>,
}

impl Storage {
    pub fn uninitialized(size: usize) -> Self {
        Self { bytes: vec![0; size], initialized: vec![false; size] }
    }

    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    pub fn forget(&mut self) {
        self.initialized.fill(false);
    }

    /// A little-endian value of `N` bytes, and whether all of them are initialized.
    #[inline]
    pub fn load<const N: usize>(&self, start: usize) -> (u64, bool) {
        let mut value = [0; 8];
        value[..N].copy_from_slice(&self.bytes[start..][..N]);
        (u64::from_le_bytes(value), self.initialized[start..][..N] == [true; N])
    }

    #[inline]
    pub fn store<const N: usize>(&mut self, start: usize, value: u64, is_defined: bool) {
        self.bytes[start..][..N].copy_from_slice(&value.to_le_bytes()[..N]);
        self.initialized[start..][..N].fill(is_defined);
    }

    /// The bytes, or the position of the first uninitialized one.
    pub fn read(&self, range: Range<usize>) -> Result<&[u8], usize> {
        match self.initialized[range.clone()].iter().position(|&initialized| !initialized) {
            Some(position) => Err(range.start + position),
            None => Ok(&self.bytes[range]),
        }
    }

    pub fn write(&mut self, start: usize, bytes: &[u8]) {
        self.bytes[start..][..bytes.len()].copy_from_slice(bytes);
        self.initialized[start..][..bytes.len()].fill(true);
    }

    pub fn extract(&self, range: Range<usize>) -> Self {
        Self {
            bytes: self.bytes[range.clone()].into(),
            initialized: self.initialized[range].into(),
        }
    }

    pub fn insert(&mut self, start: usize, part: &Self) {
        self.bytes[start..][..part.len()].copy_from_slice(&part.bytes);
        self.initialized[start..][..part.len()].copy_from_slice(&part.initialized);
    }
}
