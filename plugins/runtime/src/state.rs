//! What a plugin stores in an engine. The format is `proto/plugin_state.proto`.

use std::ffi::CStr;

use prost::Message;
use trtmend_ops::{Attribute, Attributes, Kind, LARGEST_INT, Operator, Value};

use crate::error::Result;

mod proto {
    include!(concat!(env!("OUT_DIR"), "/trtmend.state.rs"));
}
use proto::attribute::Value as Stored;

/// The one field that a V3 plugin serializes.
pub const FIELD_NAME: &CStr = c"trtmend_state";

const VERSION: u32 = 1;

/// Stored with the operator's own attributes unless it is 0, and decoded as one of them.
static OMITTED_INPUTS: Attribute = Attribute {
    name: "omitted_inputs",
    doc: "How many trailing masks the layer lacks.",
    kind: Kind::Int(1..=LARGEST_INT),
    default: None,
};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum StateError {
    #[error("the engine holds no state for it")]
    Missing,
    #[error("its state is truncated or corrupt")]
    Corrupt,
    #[error(
        "its state has version {0}, but this library reads up to {VERSION}: \
         use the library that built the engine, or rebuild the engine"
    )]
    Newer(u32),
    #[error("its state is that of `{0}`")]
    OtherOperator(String),
}

pub fn encode(operator: &Operator, attributes: &Attributes, omitted_inputs: usize) -> Vec<u8> {
    let omitted = Value::Int(omitted_inputs as i64);
    let own = attributes.iter().take(operator.attributes.len());
    let all = own.chain((omitted_inputs > 0).then_some((&OMITTED_INPUTS, &omitted)));
    let attributes = all.map(|(attribute, value)| proto::Attribute {
        name: attribute.name.to_owned(),
        value: Some(match value {
            Value::Int(value) => Stored::Integer(*value),
            Value::Float(value) => Stored::Real(*value),
            Value::Ints(values) => Stored::Integers(proto::Integers { values: values.to_vec() }),
            Value::Floats(values) => Stored::Reals(proto::Reals { values: values.to_vec() }),
        }),
    });
    let plugin =
        proto::Plugin { operator: operator.name.to_owned(), attributes: attributes.collect() };
    let payload = plugin.encode_to_vec();
    proto::Envelope { version: VERSION, checksum: crc32fast::hash(&payload), payload }
        .encode_to_vec()
}

pub fn decode(operator: &Operator, bytes: &[u8]) -> Result<Attributes> {
    let plugin = open(bytes)?;
    if plugin.operator != operator.name {
        return Err(StateError::OtherOperator(plugin.operator).into());
    }
    let given = plugin.attributes.iter().map(|attribute| {
        let value = match attribute.value.as_ref().ok_or(StateError::Corrupt)? {
            Stored::Integer(value) => Value::Int(*value),
            Stored::Real(value) => Value::Float(*value),
            Stored::Integers(list) => list.values[..].into(),
            Stored::Reals(list) => list.values[..].into(),
        };
        Ok((attribute.name.as_str(), value))
    });
    let given = given.collect::<Result<Vec<_>, StateError>>()?;
    let mut declared = operator.attributes;
    if given.iter().any(|(name, _)| *name == OMITTED_INPUTS.name) {
        declared = [declared, &[&OMITTED_INPUTS]].concat().leak();
    }
    let attributes = Attributes::new(&Operator { attributes: declared, ..*operator }, given)?;
    if omitted_inputs(&attributes) > operator.inputs.len() - operator.required_inputs() {
        return Err(StateError::Corrupt.into());
    }
    Ok(attributes)
}

/// How many inputs were omitted where these attributes were stored; 0 for those of a new plugin.
pub fn omitted_inputs(attributes: &Attributes) -> usize {
    let is_stored = attributes.iter().any(|(declared, _)| *declared == OMITTED_INPUTS);
    if is_stored { attributes.int(&OMITTED_INPUTS) as usize } else { 0 }
}

fn open(bytes: &[u8]) -> Result<proto::Plugin, StateError> {
    let proto::Envelope { version, payload, checksum } =
        Message::decode(bytes).map_err(|_| StateError::Corrupt)?;
    if version > VERSION {
        return Err(StateError::Newer(version));
    }
    // An absent checksum reads as 0, which is also that of an absent payload.
    if version == 0 || payload.is_empty() || checksum != crc32fast::hash(&payload) {
        return Err(StateError::Corrupt);
    }
    Message::decode(&*payload).map_err(|_| StateError::Corrupt)
}

#[cfg(test)]
mod tests {
    use trtmend_ops::images::grid_sampler::OPERATOR;

    use super::*;

    fn sample() -> (Attributes, Vec<u8>) {
        let attributes = Attributes::new(&OPERATOR, [("padding_mode", 2)]).unwrap();
        let bytes = encode(&OPERATOR, &attributes, 0);
        (attributes, bytes)
    }

    #[test]
    fn state_round_trips() {
        let (attributes, bytes) = sample();
        assert_eq!(decode(&OPERATOR, &bytes).unwrap(), attributes);
    }

    #[test]
    fn every_truncation_is_refused() {
        let (_, bytes) = sample();
        for length in 0..bytes.len() {
            assert_eq!(open(&bytes[..length]), Err(StateError::Corrupt), "{length} bytes");
        }
    }

    #[test]
    fn every_change_of_one_byte_is_refused() {
        let (_, bytes) = sample();
        for position in 0..bytes.len() {
            for flipped_bits in 1..=u8::MAX {
                let mut changed = bytes.clone();
                changed[position] ^= flipped_bits;
                assert!(open(&changed).is_err(), "byte {position} ^ {flipped_bits}");
            }
        }
    }
}
