//! The defaults of the standard operators' attributes, from a table that is generated from ONNX.

use super::{Attribute, AttributeValue};

/// Whether the attribute says only what the standard operator `op` does without it.
pub fn is_default(op: &str, attribute: &Attribute) -> bool {
    let mut rows = include_str!("defaults.txt").lines();
    let row = rows.find_map(|row| row.strip_prefix(op)?.strip_prefix(' ')).unwrap_or_default();
    let mut entries = row.split(' ').filter_map(|entry| entry.split_once('='));
    entries.any(|(name, default)| {
        name == attribute.name
            && match &attribute.value {
                AttributeValue::Int(value) => default.parse() == Ok(*value),
                AttributeValue::Float(value) => default.parse() == Ok(*value),
                AttributeValue::Text(value) => default.as_bytes() == value,
                _ => false,
            }
    })
}
