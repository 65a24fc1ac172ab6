//! What a plugin stores in an engine. The format is `proto/plugin_state.proto`.

use std::ffi::CStr;

use prost::Message;
use trtmend_contract::{Attributes, Contract, ContractError, Value};

mod proto {
    include!(concat!(env!("OUT_DIR"), "/trtmend.state.rs"));
}
use proto::attribute::Value as Stored;

/// The one field that a V3 plugin serializes.
pub const FIELD_NAME: &CStr = c"trtmend_state";

const VERSION: u32 = 1;

/// Stored after the operator's own attributes, unless it is 0.
const OMITTED_INPUTS: &str = "omitted_inputs";

/// All that a layer needs besides its operator.
#[derive(Clone, Debug, PartialEq)]
pub struct State {
    /// All of them, the defaults too.
    pub attributes: Attributes,
    /// How many trailing optional inputs the layer lacks.
    pub omitted_inputs: usize,
}

/// Why stored state is refused.
#[expect(missing_docs, reason = "each has its message")]
#[derive(Debug, PartialEq, thiserror::Error)]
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
    #[error(transparent)]
    Contract(#[from] ContractError),
}

/// The bytes that an engine stores.
pub fn encode(operator: &Contract, attributes: &Attributes, omitted_inputs: usize) -> Vec<u8> {
    let omitted = Value::Int(omitted_inputs as i64);
    let own = attributes.iter().map(|(attribute, value)| (attribute.name, value));
    let all = own.chain((omitted_inputs > 0).then_some((OMITTED_INPUTS, &omitted)));
    let attributes = all.map(|(name, value)| proto::Attribute {
        name: name.to_owned(),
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

/// Reads what this or an earlier release stored, and holds it to the operator's contract.
pub fn decode(operator: &Contract, bytes: &[u8]) -> Result<State, StateError> {
    let plugin = open(bytes)?;
    if plugin.operator != operator.name {
        return Err(StateError::OtherOperator(plugin.operator));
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
    let mut given = given.collect::<Result<Vec<_>, StateError>>()?;
    let optional = (operator.inputs.len() - operator.required_inputs()) as i64;
    let omitted_inputs = match given.pop_if(|(name, _)| *name == OMITTED_INPUTS) {
        None => 0,
        Some((_, Value::Int(count))) if (1..=optional).contains(&count) => count as usize,
        Some(_) => return Err(StateError::Corrupt),
    };
    Ok(State { attributes: operator.admit(given)?, omitted_inputs })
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
    use trtmend_contract::attributes;

    use super::*;

    attributes! {
        struct Settings {
            /// Given.
            size: i64, in 1..=9;
            /// Left at its default.
            scales: Vec<f32> = [0.5, 2.0], in 0.0..=2.0, count 2..=2;
        }
    }

    const CONTRACT: Contract = Contract {
        namespace: "test",
        name: "Sample",
        summary: "",
        definition: "",
        attributes: Settings::DECLARED,
        conditions: &[],
        inputs: &[],
        outputs: &[],
        forms: &[],
    };

    fn sample() -> (Attributes, Vec<u8>) {
        let attributes = CONTRACT.admit([(Settings::NAMES.size, 2)]).unwrap();
        let bytes = encode(&CONTRACT, &attributes, 0);
        (attributes, bytes)
    }

    #[test]
    fn state_round_trips() {
        let (attributes, bytes) = sample();
        let state = decode(&CONTRACT, &bytes).unwrap();
        let Settings { size, scales } = state.attributes.read();
        assert_eq!((size, scales), (2, vec![0.5, 2.0]));
        assert_eq!(state, State { attributes, omitted_inputs: 0 });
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
