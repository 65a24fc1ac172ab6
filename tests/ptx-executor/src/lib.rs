#![doc = include_str!("../README.md")]
#![deny(unsafe_code)]

mod counts;
mod decode;
#[allow(unsafe_code)]
mod driver;
mod error;
mod geometry;
mod kernel;
mod lanes;
mod launch;
mod memory;
mod module;
mod run;
#[allow(unsafe_code)]
mod simd;
mod syntax;
mod types;

pub use counts::Counts;
pub use error::{Access, Cause, Fault, LaunchError, LoadError};
pub use geometry::Launch;
pub use kernel::Kernel;
pub use memory::Memory;
pub use module::Module;
pub use types::Space;
