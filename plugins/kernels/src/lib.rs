//! The CUDA kernels, and the parameters that launch them.
//!
//! This crate is compiled twice. `cargo xtask ptx` compiles it for the GPU, into the checked-in
//! `kernels.ptx`. An ordinary build gets that text and the same parameter structs, so a kernel
//! and its launch cannot disagree about an argument.

#![no_std]
#![cfg_attr(
    target_arch = "nvptx64",
    feature(abi_ptx, abi_unadjusted, asm_experimental_arch, core_float_math),
    feature(link_llvm_intrinsics, stdarch_nvptx),
    allow(internal_features)
)]

#[cfg(target_arch = "nvptx64")]
mod device;
mod kernel;
mod memory;

pub mod blend;
pub mod images;
pub mod points;
pub mod voxels;

pub use kernel::{ByFloat, Kernel};
pub use memory::{Address, Floats, Indices};

/// The threads of a warp.
pub const LANES: u32 = 32;

/// Every kernel, for sm_75 and later.
#[cfg(not(target_arch = "nvptx64"))]
pub const PTX: &str = include_str!("../kernels.ptx");

/// The name of every kernel in [`PTX`].
#[cfg(not(target_arch = "nvptx64"))]
pub fn entry_names() -> impl Iterator<Item = &'static str> {
    PTX.lines().filter_map(|line| line.strip_prefix(".visible .entry ")?.split('(').next())
}
