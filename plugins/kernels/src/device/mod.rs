//! The code that runs on the GPU.
//!
//! Nothing here may panic or index an array by a run-time value: the first leaves a call that
//! ptxas rejects, and the second puts the array in local memory. So does zipping an array by value.
//!
//! A condition that differs between threads must not be tested on both sides of a barrier: rustc
//! would copy the code in between for each outcome, and the block would wait in two places.
//!
//! Every `unsafe fn` that takes a kernel's parameters has one requirement: the addresses in them
//! name tensors of the sizes and types that they state, and the output overlaps no input.

mod blend;
mod global;
mod memory;
mod shared;
mod staged_blend;
mod warp;

pub mod images;
pub mod points;
pub mod voxels;

pub use memory::Half;

use core::arch::nvptx;

/// This thread's position along the grid's x axis.
fn thread_x() -> u32 {
    block_x() * threads_in_block() + thread_in_block()
}

fn threads_in_block() -> u32 {
    // SAFETY: this reads a special register, which every thread has.
    unsafe { nvptx::_block_dim_x() }
}

/// This thread's position in its block.
fn thread_in_block() -> u32 {
    // SAFETY: as above.
    unsafe { nvptx::_thread_idx_x() }
}

/// This block's position along the grid's x axis.
fn block_x() -> u32 {
    // SAFETY: as above.
    unsafe { nvptx::_block_idx_x() }
}

/// This block's position along the grid's y axis.
fn block_y() -> u32 {
    // SAFETY: as above.
    unsafe { nvptx::_block_idx_y() }
}

/// Keeps ptxas from unrolling the enclosing loop, whose loads it would then hold in registers.
#[inline(always)]
fn keep_rolled() {
    // SAFETY: a hint, and no instruction.
    unsafe { core::arch::asm!(".pragma \"nounroll\";", options(nomem, nostack)) }
}
