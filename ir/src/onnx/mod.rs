//! Reads and writes ONNX files. A model that no rule touches is written back as it was read.

mod export;
mod external;
mod import;
mod mapped;
mod names;
mod opset_guess;
mod order;
mod other_formats;
mod read;
mod sink;
mod staged;
mod tensor;
mod write;

pub use read::{from_bytes, read};
pub use write::{to_bytes, write};
