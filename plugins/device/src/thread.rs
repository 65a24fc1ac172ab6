//! Where a thread is in its launch.

use crate::instruction::intrinsics;
use crate::ptx;

/// The size of a block, unless a launch asks for another.
pub const THREADS: u32 = 256;

/// This thread's position along the grid's x axis.
#[inline(always)]
pub fn thread_x() -> u32 {
    block_x() * threads_in_block() + thread_in_block()
}

intrinsics! {
    pub fn threads_in_block() -> u32 {
        // SAFETY: this reads a special register, which every thread has.
        unsafe { core::arch::nvptx::_block_dim_x() }
    }

    /// This thread's position in its block.
    pub fn thread_in_block() -> u32 {
        // SAFETY: as above.
        unsafe { core::arch::nvptx::_thread_idx_x() }
    }

    /// This block's position along the grid's x axis.
    pub fn block_x() -> u32 {
        // SAFETY: as above.
        unsafe { core::arch::nvptx::_block_idx_x() }
    }

    /// This block's position along the grid's y axis.
    pub fn block_y() -> u32 {
        // SAFETY: as above.
        unsafe { core::arch::nvptx::_block_idx_y() }
    }
}

/// Keeps ptxas from unrolling the enclosing loop, whose loads it would then hold in registers.
#[inline(always)]
pub fn keep_rolled() {
    // SAFETY: a hint, and no instruction.
    unsafe { ptx!(".pragma \"nounroll\";", options(nomem, nostack)) }
}
