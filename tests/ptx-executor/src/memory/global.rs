//! Global memory.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use super::{Extent, Storage, WINDOW_BITS};
use crate::error::Cause;
use crate::types::Space;

/// Starts above every host address, so that a device pointer used on the host crashes. Slots are
/// never reused, so a pointer that was freed, or belongs to another `Memory`, is always caught.
static NEXT_SLOT: AtomicU64 = AtomicU64::new(1 << (57 - WINDOW_BITS));

/// No better aligned than the driver promises.
const OFFSET_IN_SLOT: u64 = (1 << (WINDOW_BITS - 1)) + 256;

/// The global memory of one context.
#[derive(Default)]
pub struct Memory {
    allocations: BTreeMap<u64, Allocation>,
}

pub struct Allocation {
    pub extent: Extent,
    pub storage: Storage,
    pub is_constant: bool,
}

impl Memory {
    /// The address of exactly `size` uninitialized bytes.
    pub fn allocate(&mut self, size: usize) -> u64 {
        self.insert(Storage::uninitialized(size), false)
    }

    /// The address of a new copy of `bytes`.
    pub fn upload(&mut self, bytes: &[u8]) -> u64 {
        self.define(bytes, false)
    }

    pub fn free(&mut self, address: u64) -> Result<(), Cause> {
        if self.allocation(address)?.extent.address != address {
            return Err(Cause::WildAddress { space: Space::Global, address });
        }
        self.allocations.remove(&(address >> WINDOW_BITS));
        Ok(())
    }

    /// Fails if any of the bytes was never written.
    pub fn read(&mut self, address: u64, size: usize) -> Result<&[u8], Cause> {
        let (storage, range) = self.range(address, size)?;
        storage
            .read(range)
            .map_err(|offset| Cause::UninitializedRead { space: Space::Global, offset })
    }

    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Cause> {
        let (storage, range) = self.range(address, bytes.len())?;
        storage.write(range.start, bytes);
        Ok(())
    }

    /// Writes `count` copies of `pattern`.
    pub fn fill(&mut self, address: u64, pattern: &[u8], count: usize) -> Result<(), Cause> {
        let (storage, range) = self.range(address, pattern.len().saturating_mul(count))?;
        storage.write(range.start, &pattern.repeat(count));
        Ok(())
    }

    /// Uninitialized bytes may be copied, and stay uninitialized.
    pub fn copy(&mut self, destination: u64, source: u64, size: usize) -> Result<(), Cause> {
        let (storage, range) = self.range(source, size)?;
        let part = storage.extract(range);
        let (storage, range) = self.range(destination, size)?;
        storage.insert(range.start, &part);
        Ok(())
    }

    pub(crate) fn define(&mut self, bytes: &[u8], is_constant: bool) -> u64 {
        let mut storage = Storage::uninitialized(bytes.len());
        storage.write(0, bytes);
        self.insert(storage, is_constant)
    }

    /// The allocation in the slot of `address`, which may be outside its bounds.
    pub(crate) fn allocation(&mut self, address: u64) -> Result<&mut Allocation, Cause> {
        let allocation = self.allocations.get_mut(&(address >> WINDOW_BITS));
        allocation.ok_or(Cause::WildAddress { space: Space::Global, address })
    }

    fn insert(&mut self, storage: Storage, is_constant: bool) -> u64 {
        let slot = NEXT_SLOT.fetch_add(1, Ordering::Relaxed);
        let address = (slot << WINDOW_BITS) + OFFSET_IN_SLOT;
        let extent = Extent { address, start: 0, size: storage.len() };
        self.allocations.insert(slot, Allocation { extent, storage, is_constant });
        address
    }

    fn range(&mut self, address: u64, size: usize) -> Result<(&mut Storage, Range<usize>), Cause> {
        let allocation = self.allocation(address)?;
        let start = allocation.extent.locate(Space::Global, address, size)?;
        Ok((&mut allocation.storage, start..start + size))
    }
}
