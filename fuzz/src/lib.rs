//! What must hold for any bytes. `run.sh` looks for bytes for which it does not.

#[cfg(feature = "libfuzzer")]
mod mutators;
pub mod wire;

use trtmend::{Error, Options};

const TARGETS: &[&str] =
    &["trt10.7", "rtx1.7", "trt7.0", "trt7.2", "trt8.0", "trt8.4", "trt8.6", "trt10.0", "trt11.4"];

/// The options for an input. They follow from its bytes, so that any file is a seed as it is.
fn arguments(model: &[u8]) -> [String; 2] {
    let choice = crc32fast::hash(model) as usize;
    let plugins = ["prefer", "never"][choice % 2];
    [format!("--target={}", TARGETS[choice / 2 % TARGETS.len()]), format!("--plugins={plugins}")]
}

/// A model is fixed or refused, and what `fix` writes is a model again.
pub fn model(bytes: &[u8]) {
    let options = Options::from_arguments(arguments(bytes)).unwrap();
    match trtmend::fix_bytes(bytes.to_vec(), &options) {
        Ok((fixed, report)) => {
            assert!(!report.to_string().contains(|it: char| it.is_control() && it != '\n'));
            let again = trtmend::fix_bytes(fixed, &options).err();
            assert!(matches!(again, None | Some(Error::Limit(_))), "{again:?}");
        }
        Err(error) => assert!(!matches!(error, Error::Internal(_)), "{error}"),
    }
}

/// State is refused, or else means the same once it is written again.
///
/// The bytes are also tried as the payload of a sound envelope, since few would pass the checksum.
pub fn state(bytes: &[u8]) {
    let mut envelope = vec![0x08, 1];
    prost::encoding::bytes::encode(2, &bytes.to_vec(), &mut envelope);
    prost::encoding::fixed32::encode(3, &crc32fast::hash(bytes), &mut envelope);
    for operator in trtmend_operators::CATALOG.operators.iter().map(|it| &it.contract) {
        let decoded = [bytes, &envelope].map(|it| trtmend_sdk::state::decode(operator, it));
        for state in decoded.into_iter().flatten() {
            let written =
                trtmend_sdk::state::encode(operator, &state.attributes, state.omitted_inputs);
            assert_eq!(trtmend_sdk::state::decode(operator, &written), Ok(state));
        }
    }
}
