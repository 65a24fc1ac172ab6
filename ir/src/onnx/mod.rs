//! Reads and writes ONNX files. A model that no rule touches is written back as it was read.

mod data_name;
mod export;
mod external;
mod import;
mod mapped;
mod names;
mod opset_guess;
mod order;
mod other_formats;
mod permissions;
mod read;
mod sink;
mod staged;
mod tensor;
mod write;

pub use mapped::Source;
pub use read::{from_bytes, read};
pub use staged::{check_writable, write_file};
pub use write::{to_bytes, write};
