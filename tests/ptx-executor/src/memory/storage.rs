//! Bytes that remember whether they were ever written.

use std::ops::Range;

use crate::lanes::{ALL_LANES, LaneMask, Lanes, WARP_SIZE};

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
    #[inline(always)]
    pub fn load<const N: usize>(&self, start: usize) -> (u64, bool) {
        (little_endian(&self.bytes[start..][..N]), self.initialized[start..][..N] == [true; N])
    }

    /// Loads each lane's value from `skipped` bytes past its position. Gives the initialized lanes.
    #[inline(always)]
    pub fn gather<const N: usize>(
        &self,
        positions: &[usize; WARP_SIZE],
        skipped: usize,
        values: &mut Lanes,
    ) -> LaneMask {
        if positions.iter().fold(0, |differences, position| differences | position ^ positions[0])
            == 0
        {
            let (value, is_initialized) = self.load::<N>(positions[0] + skipped);
            values.fill(value);
            return if is_initialized { ALL_LANES } else { 0 };
        }
        // Positions are aligned, so whole elements can be indexed, with one check of bounds.
        let (elements, _) = self.bytes[skipped..].as_chunks::<N>();
        let initialized = &self.initialized[skipped..].as_chunks::<N>().0[..elements.len()];
        let mut lanes = ALL_LANES;
        for (lane, position) in positions.iter().enumerate() {
            values[lane] = little_endian(&elements[position / N]);
            if initialized[position / N] != [true; N] {
                std::hint::cold_path();
                lanes &= !(1 << lane);
            }
        }
        lanes
    }

    #[inline(always)]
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

#[inline(always)]
fn little_endian(bytes: &[u8]) -> u64 {
    let mut value = 0;
    for (index, &byte) in bytes.iter().enumerate() {
        value |= u64::from(byte) << (8 * index);
    }
    value
}
