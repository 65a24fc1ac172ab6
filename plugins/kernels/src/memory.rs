//! Tensors as kernels are given them.
//!
//! A tensor that a thread reads only once carries its type as a flag. That costs one uniform
//! branch, where a kernel for each combination of types would multiply the code.

/// A location in the GPU's global memory.
pub type Address = u64;

/// An array of float32 or float16.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Floats {
    pub address: Address,
    pub is_half: bool,
}

/// An array of int32 or int64.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Indices {
    pub address: Address,
    pub is_wide: bool,
}
