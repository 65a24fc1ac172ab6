use std::fmt;

use serde::{Deserialize, Serialize};

/// An element type that some operator reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Element {
    /// IEEE single precision.
    Float32,
    /// IEEE half precision.
    Float16,
    /// A signed integer of 32 bits.
    Int32,
    /// A signed integer of 64 bits.
    Int64,
    /// Only in a model: TensorRT gives a plugin no bool tensors.
    Bool,
}

impl Element {
    /// The types of features, weights and coordinates.
    pub const FLOATS: &[Self] = &[Self::Float32, Self::Float16];
    /// The types of indices.
    pub const INDICES: &[Self] = &[Self::Int32, Self::Int64];
    /// The types of masks. The rewriter casts a bool mask to int32 for the plugin.
    pub const MASKS: &[Self] = &[Self::Bool, Self::Int32];
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Float32 => "float32",
            Self::Float16 => "float16",
            Self::Int32 => "int32",
            Self::Int64 => "int64",
            Self::Bool => "bool",
        })
    }
}
