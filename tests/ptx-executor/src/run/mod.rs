//! Executes a decoded kernel, a warp at a time.

mod access;
mod block;
mod collective;
mod paths;
mod registers;
mod transfer;
mod warp;

pub use block::Block;
