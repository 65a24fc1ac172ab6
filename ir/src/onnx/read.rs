//! From a file, or from bytes, to a model.

use std::path::Path;

use bytes::Bytes;
use prost::Message;

use super::mapped::{Source, folder_of};
use super::{external, import, other_formats};
use crate::error::{Error, Result, invalid_model};
use crate::graph::Model;
use crate::{limit, proto};

/// The newest IR version that `proto/onnx.proto` describes.
const NEWEST_IR_VERSION: i64 = 14;

pub fn read(path: &Path) -> Result<(Model, Source)> {
    let mut source = Source::default();
    let mut message = decode(source.map_model(path)?, &path.display().to_string())?;
    external::attach(&mut message, folder_of(path), &mut source)?;
    Ok((import::model(message)?, source))
}

pub fn from_bytes(bytes: Bytes) -> Result<Model> {
    let mut message = decode(bytes, "the buffer")?;
    if external::is_used(&mut message) {
        return Err(Error::Limit(
            "the model keeps weights in other files: fix it as a file, with `trtmend fix`".into(),
        ));
    }
    import::model(message)
}

fn decode(bytes: Bytes, subject: &str) -> Result<proto::ModelProto> {
    let decoded = proto::ModelProto::decode(bytes.clone());
    if !decoded.as_ref().is_ok_and(|message| message.graph.is_some())
        && let Some(what) = other_formats::recognize(&bytes)
    {
        invalid_model!("{subject} is {what}");
    }
    let message = decoded.map_err(|error| {
        // The fields that lead to the fault come first, and there can be a hundred.
        let error = error.to_string();
        let parts = error.split(": ").skip(1).skip_while(|part| part.contains('.'));
        match &*parts.collect::<Vec<_>>().join(": ") {
            "recursion limit reached" => limit::nested_too_deep(),
            cause => Error::InvalidModel(format!(
                "{subject} is not an ONNX file, or is cut short ({cause})"
            )),
        }
    })?;
    let version = message.ir_version();
    if version > NEWEST_IR_VERSION && message.encoded_len() != bytes.len() {
        return Err(Error::Limit(format!(
            "the model has IR version {version}, with fields that would be lost: \
             trtmend knows versions up to {NEWEST_IR_VERSION}"
        )));
    }
    Ok(message)
}
