//! The variables of a kernel's shared, local or parameter space.

use super::Extent;
use crate::types::Space;

/// The spaces take turns at the slots, so an address of one is never valid in another.
const SPACES: usize = 4;

#[derive(Clone)]
pub struct Layout {
    space: Space,
    variables: Vec<Extent>,
    size: usize,
    /// All unsized variables are one, and it comes last in the storage.
    dynamic: Option<usize>,
}

impl Layout {
    /// Addresses that agree above this bit are in the same variable. Shared ones fit in 32 bits.
    pub const SLOT_BITS: u32 = 21;
    /// Enough for any access.
    const FULL_ALIGNMENT: usize = 16;

    pub fn new(space: Space) -> Self {
        Self { space, variables: Vec::new(), size: 0, dynamic: None }
    }

    /// The address of a new variable.
    pub fn add(&mut self, size: usize, alignment: usize) -> u64 {
        let start = self.size.next_multiple_of(alignment);
        let address = self.next_address() + start as u64;
        self.variables.push(Extent { address, start, size });
        self.size = start + size;
        address
    }

    /// The address of the variable that the launch sizes.
    pub fn dynamic_address(&mut self) -> u64 {
        let address = self.next_address();
        let index = *self.dynamic.get_or_insert(self.variables.len());
        if index == self.variables.len() {
            self.variables.push(Extent { address, start: 0, size: 0 });
        }
        self.variables[index].address
    }

    pub fn with_dynamic_size(&self, size: usize) -> Self {
        let mut layout = self.clone();
        if let Some(index) = self.dynamic {
            let start = self.size.next_multiple_of(Self::FULL_ALIGNMENT);
            layout.variables[index] = Extent { start, size, ..self.variables[index] };
            layout.size = start + size;
        }
        layout
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// The distance between copies that follow each other in one storage.
    pub fn stride(&self) -> usize {
        self.size.next_multiple_of(Self::FULL_ALIGNMENT)
    }

    pub fn variables(&self) -> &[Extent] {
        &self.variables
    }

    /// The variable in the slot of `address`, which may be outside its bounds.
    pub fn variable(&self, address: u64) -> Option<Extent> {
        let slot = (address >> Self::SLOT_BITS) as usize;
        self.variables.get(slot / SPACES).copied().filter(|_| slot % SPACES == self.space as usize)
    }

    fn next_address(&self) -> u64 {
        let slot = (self.variables.len() * SPACES + self.space as usize) as u64;
        (slot << Self::SLOT_BITS) + (1 << (Self::SLOT_BITS - 1))
    }
}
