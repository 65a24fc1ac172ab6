//! Where the lanes of a warp are in the code.

use crate::error::LaneFault;
use crate::lanes::LaneMask;

/// Lanes that are about to run the same instruction.
#[derive(Clone, Copy)]
pub struct Path {
    pub rank: u32,
    pub at: usize,
    pub lanes: LaneMask,
}

/// Lanes at a barrier or an exchange, and the fault it is if the others never come.
pub struct Stalled {
    pub at: usize,
    pub lanes: LaneMask,
    pub fault: Box<LaneFault>,
}

#[derive(Default)]
pub struct Paths {
    /// By falling rank.
    runnable: Vec<Path>,
    pub stalled: Vec<Stalled>,
}

impl Paths {
    /// Paths of equal rank are at the same instruction, and merge.
    #[inline]
    pub fn add(&mut self, path: Path) {
        match self.runnable.binary_search_by(|other| path.rank.cmp(&other.rank)) {
            Ok(index) => self.runnable[index].lanes |= path.lanes,
            Err(index) => self.runnable.insert(index, path),
        }
    }

    #[inline]
    pub fn take_first(&mut self) -> Option<Path> {
        self.runnable.pop()
    }

    #[inline]
    pub fn first(&self) -> Option<&Path> {
        self.runnable.last()
    }

    #[inline]
    pub fn take_stalled(&mut self, at: usize) -> LaneMask {
        let index = self.stalled.iter().position(|stalled| stalled.at == at);
        index.map_or(0, |index| self.stalled.remove(index).lanes)
    }
}
