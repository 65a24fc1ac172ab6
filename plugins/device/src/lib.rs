//! What a CUDA kernel in Rust is written with.
//!
//! A file named `kernel.rs` is compiled twice. `trtmend-ptx` compiles it for the GPU, into the
//! `kernel.ptx` beside it. An ordinary build checks the same code, and gets that text and the same
//! parameter structs, so a kernel and its launch cannot disagree about an argument. Such a file may
//! use `core`, this crate, and the other `kernel` modules of its own crate.
//!
//! # Rules for code on the GPU
//!
//! Nothing may panic or index an array by a run-time value: the first leaves a call that ptxas
//! rejects, and the second puts the array in local memory. So does zipping an array by value.
//!
//! A condition that differs between threads must not be tested on both sides of a barrier: rustc
//! would copy the code in between for each outcome, and the block would wait in two places.
//!
//! Every `unsafe fn` that takes a kernel's parameters has one requirement: the pointers in them
//! lead to arrays of the sizes that they state, and no output overlaps an input.

#![no_std]
#![cfg_attr(
    target_arch = "nvptx64",
    feature(abi_unadjusted, asm_experimental_arch, core_float_math),
    feature(link_llvm_intrinsics, stdarch_nvptx),
    allow(internal_features)
)]

mod atomic;
mod channels;
mod float;
mod global;
mod instruction;
mod kernel;
mod scan;
mod shared;
mod tagged;
mod thread;

pub mod math;
pub mod rows;
pub mod warp;

pub use channels::Channels;
pub use float::{Float, Half};
pub use global::{Global, Stride, Word};
#[doc(hidden)]
pub use instruction::only_on_a_gpu;
pub use kernel::{Kernel, Module};
pub use scan::Scan;
pub use shared::{Shared, barrier};
pub use tagged::{Floats, Indices};
pub use thread::{
    THREADS, block_x, block_y, keep_rolled, thread_in_block, thread_x, threads_in_block,
};
pub use warp::LANES;
