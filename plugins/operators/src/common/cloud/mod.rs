//! What the kernels for point clouds share.

pub mod kernel;
