//! What an operator promises, as plain data: its name, attributes, types and shapes.
//!
//! The rewriter, the plugin library, `trtmend explain` and the Python package all read one
//! [`Contract`], so they cannot disagree. No particular operator is declared here.

#![warn(missing_docs)]

mod attribute;
mod contract;
mod element;
mod error;
mod extent;
mod form;
mod lasting;
mod shapes;
mod soundness;
mod tensors;
mod typed;
mod values;

pub use attribute::{Attribute, Kind, LARGEST_INT, Value};
pub use contract::Contract;
pub use element::Element;
pub use error::ContractError;
pub use extent::{Arithmetic, Dimensions, Extent, Known};
pub use form::{Condition, Form};
pub use tensors::{Filler, Input, Output, OutputElement};
pub use typed::{ByName, Field, Holds, Numbers, Typed};
pub use values::Attributes;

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

/// An attribute of a plugin node, with a bit for each input that is float32 in the model and may
/// hold coordinates. A weakly typed builder is offered no other type for those.
pub const FLOAT32_INPUTS: &str = "float32_inputs";
