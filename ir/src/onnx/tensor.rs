use std::rc::Rc;

use bytes::Bytes;

use crate::error::{Result, invalid_model};
use crate::graph::{Element, Tensor};
use crate::proto::TensorProto;

/// Checks that the data fits the shape, so that nothing later has to.
pub fn import(message: TensorProto) -> Result<Tensor> {
    let (name, dims) = (message.name(), &message.dims);
    let Some(element) = Element::from_code(message.data_type().into()) else {
        invalid_model!("tensor {name:?} has the unknown type {}", message.data_type());
    };
    let Some(count) = Tensor::volume(dims) else {
        invalid_model!("tensor {name:?} has the impossible shape {dims:?}");
    };
    let mut tensor = Tensor { element, dims: dims[..].into(), bytes: None, extras: None };
    let fits = match (&message.raw_data, listed_count(&message, element)) {
        _ if message.segment.is_some() => true,
        (Some(raw), listed) if !raw.is_empty() || listed == Some(0) && element.bits().is_some() => {
            tensor.bytes = Some(raw.clone());
            tensor.byte_size() == Some(raw.len())
        }
        (_, Some(listed)) => {
            tensor.bytes = (count <= Tensor::SMALL).then(|| pack(&message, element)).flatten();
            listed == count
        }
        (_, None) => true,
    };
    if !fits {
        invalid_model!("the data of tensor {name:?} does not match its type {element}{dims:?}");
    }
    tensor.extras = Some(Rc::new(message));
    Ok(tensor)
}

pub fn export(tensor: Tensor) -> TensorProto {
    tensor.extras.map(Rc::unwrap_or_clone).unwrap_or_else(|| TensorProto {
        dims: tensor.dims.to_vec(),
        data_type: Some(tensor.element.into()),
        raw_data: tensor.bytes,
        ..TensorProto::default()
    })
}

/// How many elements the typed list holds; `None` for types packed several to an entry.
fn listed_count(message: &TensorProto, element: Element) -> Option<usize> {
    Some(match element {
        Element::Float => message.float_data.len(),
        Element::Double => message.double_data.len(),
        Element::Complex64 => message.float_data.len() / 2,
        Element::Complex128 => message.double_data.len() / 2,
        Element::Int64 => message.int64_data.len(),
        Element::Uint32 | Element::Uint64 => message.uint64_data.len(),
        Element::String => message.string_data.len(),
        _ if element.bits()? >= 8 => message.int32_data.len(),
        _ => return None,
    })
}

/// The typed list as little-endian bytes.
fn pack(message: &TensorProto, element: Element) -> Option<Bytes> {
    let width = element.bits()? / 8;
    let words: Vec<u64> = match element {
        Element::Float => message.float_data.iter().map(|it| it.to_bits().into()).collect(),
        Element::Double => message.double_data.iter().map(|it| it.to_bits()).collect(),
        Element::Complex64 | Element::Complex128 => return None,
        Element::Int64 => message.int64_data.iter().map(|it| it.cast_unsigned()).collect(),
        Element::Uint32 | Element::Uint64 => message.uint64_data.clone(),
        _ => message.int32_data.iter().map(|it| it.cast_unsigned().into()).collect(),
    };
    Some(words.iter().flat_map(|word| word.to_le_bytes().into_iter().take(width)).collect())
}
