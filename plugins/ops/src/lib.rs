//! Each operator's contract, declared once.
//!
//! The rewriter, the plugin library, `trtmend explain` and the reference pages all read these
//! declarations, so they cannot disagree about a name, an attribute, a type or a shape.

mod attribute;
mod contract;
mod error;
mod settings;
mod shape;

pub mod images;
pub mod points;
pub mod voxels;

pub use attribute::{Attribute, Kind, LARGEST_INT, Value};
pub use contract::{Element, Input, Operator, Output, OutputElement};
pub use error::ContractError;
pub use settings::Attributes;
pub use shape::{Arithmetic, Dimensions, Extent, Form, Known};

/// The ONNX domain of our nodes, and the TensorRT namespace of our plugins.
pub const NAMESPACE: &str = "trtmend";

/// Every operator.
pub fn operators() -> impl Iterator<Item = &'static Operator> {
    [points::OPERATORS, images::OPERATORS, voxels::OPERATORS].into_iter().flatten().copied()
}

/// The operator with this exact name.
pub fn find(name: &str) -> Option<&'static Operator> {
    operators().find(|operator| operator.name == name)
}

/// The TensorRT interface behind a plugin version. Every operator has both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interface {
    /// `IPluginV2DynamicExt`.
    V2,
    /// `IPluginV3`.
    V3,
}

impl Interface {
    /// The `plugin_version` that selects this interface, numbered as in NVIDIA's own plugins.
    pub const fn plugin_version(self) -> &'static str {
        match self {
            Self::V2 => "1",
            Self::V3 => "2",
        }
    }
}
