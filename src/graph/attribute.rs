use bytes::Bytes;

use super::{Graph, Tensor};
use crate::onnx::proto::{self, attribute_proto::AttributeType};

#[derive(Clone, Debug)]
pub struct Attribute {
    pub name: String,
    pub value: AttributeValue,
    pub doc: Option<String>,
}

#[derive(Clone, Debug)]
pub enum AttributeValue {
    Int(i64),
    Ints(Vec<i64>),
    Float(f32),
    Floats(Vec<f32>),
    Text(Bytes),
    Tensor(Tensor),
    Graph(Box<Graph>),
    Graphs(Vec<Graph>),
    /// Inside a function: whatever the caller gives for the attribute of this name.
    Reference(String, AttributeType),
    /// A kind that no rule reads.
    Opaque(Box<proto::AttributeProto>),
}

impl Attribute {
    pub fn new(name: &str, value: impl Into<AttributeValue>) -> Self {
        Self { name: name.to_owned(), value: value.into(), doc: None }
    }
}

impl AttributeValue {
    pub fn int_reference(name: &str) -> Self {
        Self::Reference(name.to_owned(), AttributeType::Int)
    }
}

impl From<i64> for AttributeValue {
    fn from(value: i64) -> Self {
        Self::Int(value)
    }
}

impl From<&[i64]> for AttributeValue {
    fn from(values: &[i64]) -> Self {
        Self::Ints(values.to_vec())
    }
}

impl From<&str> for AttributeValue {
    fn from(text: &str) -> Self {
        Self::Text(Bytes::copy_from_slice(text.as_bytes()))
    }
}

impl From<Tensor> for AttributeValue {
    fn from(tensor: Tensor) -> Self {
        Self::Tensor(tensor)
    }
}
