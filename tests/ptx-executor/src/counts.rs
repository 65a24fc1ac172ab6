//! The work that kernels do, counted. The README defines each count.

use std::ops::AddAssign;

/// What one launch did, or the sum over several.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub blocks: u64,
    pub warp_instructions: u64,
    pub longest_block_instructions: u64,
    pub global_load_sectors: u64,
    pub global_store_sectors: u64,
    pub shared_bank_conflicts: u64,
    pub barriers: u64,
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.blocks += other.blocks;
        self.warp_instructions += other.warp_instructions;
        self.longest_block_instructions += other.longest_block_instructions;
        self.global_load_sectors += other.global_load_sectors;
        self.global_store_sectors += other.global_store_sectors;
        self.shared_bank_conflicts += other.shared_bank_conflicts;
        self.barriers += other.barriers;
    }
}
