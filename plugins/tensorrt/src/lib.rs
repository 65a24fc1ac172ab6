//! Offers a catalog of operators to TensorRT. A `cdylib` that calls [`library!`] is a plugin library.
//!
//! A call from TensorRT enters one of the two C++ adapters in `cpp/src`, comes through `callbacks`,
//! and reaches a `Creator` or a `Plugin`. Those answer from the operator's contract, and run it by
//! its plan. Nothing here knows a particular operator.

#![warn(missing_docs)]

mod adapter;
mod bridge;
mod callbacks;
mod creator;
mod cuda;
mod descriptor;
mod dimensions;
mod error;
mod field;
mod library;
mod log;
#[rustfmt::skip]
mod nvinfer;
mod plugin;
mod registration;
mod tensorrt;

pub use adapter::Adapter;
pub use bridge::ffi::{LoggerFinder, Registry};
pub use error::catch_panic;
pub use library::Library;
