use std::sync::atomic::{AtomicBool, Ordering};

use bytes::Bytes;
use trtmend_contract::{Kind, Value};

use super::{Graph, Tensor};
use crate::proto::attribute_proto::AttributeType;
use crate::proto::{self};

#[derive(Clone, Debug)]
pub struct Attribute {
    pub name: String,
    pub value: AttributeValue,
    pub doc: Option<String>,
    pub(super) mark: ReadMark,
}

/// Whether an attribute has been read since the mark was cleared. To copy the attribute, as a rule
/// does that passes it on to a new node, is to read it.
#[derive(Debug, Default)]
pub(super) struct ReadMark(AtomicBool);

impl ReadMark {
    pub fn set(&self, is_read: bool) {
        self.0.store(is_read, Ordering::Relaxed);
    }
}

impl Clone for ReadMark {
    fn clone(&self) -> Self {
        self.set(true);
        Self::default()
    }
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
        Self::documented(name.to_owned(), value.into(), None)
    }

    pub fn documented(name: String, value: AttributeValue, doc: Option<String>) -> Self {
        Self { name, value, doc, mark: ReadMark::default() }
    }

    /// Whether it has been read or copied since [`Node::forget_reads`](super::Node::forget_reads).
    pub fn is_read(&self) -> bool {
        self.mark.0.load(Ordering::Relaxed)
    }

    /// Makes a Constant node in a function give what the caller passes for `declared`.
    pub fn constant_from(declared: &trtmend_contract::Attribute) -> Self {
        let (name, kind) = match declared.kind {
            Kind::Choice(_) | Kind::Int(_) => ("value_int", AttributeType::Int),
            Kind::Float(_) => ("value_float", AttributeType::Float),
            Kind::Ints { .. } => ("value_ints", AttributeType::Ints),
            Kind::Floats { .. } => ("value_floats", AttributeType::Floats),
        };
        Self::new(name, AttributeValue::Reference(declared.name.to_owned(), kind))
    }
}

impl AttributeValue {
    /// The same in operator contracts, if it is made of numbers.
    pub fn to_contract(&self) -> Option<Value> {
        Some(match self {
            Self::Int(value) => Value::Int(*value),
            Self::Float(value) => Value::Float(*value),
            Self::Ints(values) => values[..].into(),
            Self::Floats(values) => values[..].into(),
            _ => return None,
        })
    }
}

impl From<&Value> for AttributeValue {
    fn from(value: &Value) -> Self {
        match value {
            Value::Int(value) => Self::Int(*value),
            Value::Float(value) => Self::Float(*value),
            Value::Ints(values) => Self::Ints(values.to_vec()),
            Value::Floats(values) => Self::Floats(values.to_vec()),
        }
    }
}

impl From<i64> for AttributeValue {
    fn from(value: i64) -> Self {
        Self::Int(value)
    }
}

impl From<f32> for AttributeValue {
    fn from(value: f32) -> Self {
        Self::Float(value)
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
