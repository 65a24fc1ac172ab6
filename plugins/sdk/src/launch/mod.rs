//! How an operator runs: which kernels, with which parameters, on how many threads.
//!
//! Nothing here knows CUDA or TensorRT. The plugin library and the tests each bring a [`Queue`].

mod error;
mod plan;
mod scratch;
mod stream;
mod tensor;

pub use error::{Error, Result};
pub use plan::{Call, Plan, WorkspaceRule};
pub use scratch::Scratch;
pub use stream::{Geometry, Queue, Stream};
pub use tensor::{Scalar, Tensor, count, count_up_to, divisor};
