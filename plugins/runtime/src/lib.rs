//! trtmend's TensorRT plugins.
//!
//! A call from TensorRT enters one of the two C++ adapters in `cpp/src`, crosses the `bridge`, and
//! reaches a `Creator` or a `Plugin`. Those answer from the operator's contract, and run it by its
//! entry in `plans`. The library has no Rust API: it exports only the functions of `loader` and
//! `rewriter`.

mod adapter;
mod bridge;
mod creator;
mod cuda;
mod dimensions;
mod error;
mod field;
mod loader;
mod log;
#[rustfmt::skip]
mod nvinfer;
mod plans;
mod plugin;
mod registration;
mod rewriter;
mod tensor;
mod tensorrt;
