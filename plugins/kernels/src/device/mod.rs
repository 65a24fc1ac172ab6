//! The code that runs on the GPU.
//!
//! Nothing here may panic or index an array by a run-time value: the first leaves a call that
//! ptxas rejects, and the second puts the array in local memory.
//!
//! Every `unsafe fn` that takes a kernel's parameters has one requirement: the addresses in them
//! name tensors of the sizes and types that they state, and the output overlaps no input.

mod blend;
mod memory;

pub mod grid_sampler;
pub mod three_interpolate;

pub use memory::Half;

use core::arch::nvptx;

/// This thread's position along the grid's x axis.
fn thread_x() -> u32 {
    // SAFETY: these read special registers, which every thread has.
    unsafe { nvptx::_block_idx_x() * nvptx::_block_dim_x() + nvptx::_thread_idx_x() }
}

/// This block's position along the grid's y axis.
fn block_y() -> u32 {
    // SAFETY: as above.
    unsafe { nvptx::_block_idx_y() }
}
