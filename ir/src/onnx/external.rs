//! Weights that live in files beside the model.
//!
//! Between reading and writing, an external tensor keeps its mark and holds its mapped bytes in
//! `raw_data`, so the rest of the rewriter sees one kind of tensor.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use bytes::{BufMut, Bytes};

use super::mapped::Source;
use super::other_formats::{LFS_POINTER, recognize};
use crate::error::{Result, invalid_model};
use crate::graph::{Element, Tensor};
use crate::proto::tensor_proto::DataLocation;
use crate::proto::{self, TensorProto};

/// Runtimes map large weights straight from the file, which needs them on page boundaries.
const PAGE: usize = 4096;

/// The smallest tensor that moves out of a model that has outgrown its file. Shape inference in
/// ONNX Runtime cannot read external data, so shapes and axes must stay.
const SMALLEST_MOVED: usize = 1024;

pub fn is_used(model: &mut proto::ModelProto) -> bool {
    tensors(model).iter().any(|tensor| is_external(tensor))
}

/// The files that the model's tensors name, from its folder.
pub fn locations(model: &mut proto::ModelProto) -> BTreeSet<PathBuf> {
    let external = tensors(model).into_iter().filter(|tensor| is_external(tensor));
    external.filter_map(|tensor| entry(tensor, "location").map(PathBuf::from)).collect()
}

/// Maps the data of every external tensor.
pub fn attach(model: &mut proto::ModelProto, folder: &Path, source: &mut Source) -> Result<()> {
    for tensor in tensors(model).into_iter().filter(|tensor| is_external(tensor)) {
        let (name, location) = (tensor.name(), entry(tensor, "location").unwrap_or_default());
        let is_inside = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        if location.is_empty() || !Path::new(location).components().all(is_inside) {
            invalid_model!("the data of {name:?} is at {location:?}, not in the model's folder");
        }
        let file = source.map_data(folder, location)?;
        if file.len() < PAGE && file.starts_with(LFS_POINTER) {
            invalid_model!("{location:?} is {}", recognize(&file).unwrap_or_default());
        }
        let Some(data) = slice(tensor, &file) else {
            invalid_model!("{location:?} does not hold the range given for the data of {name:?}");
        };
        tensor.raw_data = Some(data);
        tensor.external_data.clear();
    }
    Ok(())
}

fn slice(tensor: &TensorProto, file: &Bytes) -> Option<Bytes> {
    let offset: usize = entry(tensor, "offset").map_or(Ok(0), str::parse).ok()?;
    let length = match entry(tensor, "length") {
        Some(length) => length.parse().ok()?,
        None => {
            let bits = Element::from_code(tensor.data_type().into())?.bits()?;
            Tensor::volume(&tensor.dims)?.checked_mul(bits)?.div_ceil(8)
        }
    };
    let end = offset.checked_add(length).filter(|&end| end <= file.len())?;
    Some(file.slice(offset..end))
}

/// The bytes held by tensors that are marked as external.
pub fn size(model: &mut proto::ModelProto) -> usize {
    let external = tensors(model).into_iter().filter(|tensor| is_external(tensor));
    external.map(|tensor| tensor.raw_data().len()).sum()
}

/// Marks every sizeable tensor as external.
pub fn mark_large(model: &mut proto::ModelProto) {
    let is_large = |tensor: &&mut TensorProto| tensor.raw_data().len() >= SMALLEST_MOVED;
    let large = tensors(model).into_iter().filter(is_large);
    large.for_each(|tensor| tensor.set_data_location(DataLocation::External));
}

/// Takes the data out of every external tensor, and gives each its range in one file.
pub fn detach(model: &mut proto::ModelProto) -> Weights {
    let (mut weights, mut end) = (Vec::new(), 0usize);
    for tensor in tensors(model).into_iter().filter(|tensor| is_external(tensor)) {
        let data = tensor.raw_data.take().unwrap_or_default();
        let offset = end.next_multiple_of(if data.len() >= 16 * PAGE { PAGE } else { 64 });
        end = offset + data.len();
        let entries = [
            ("location", String::new()),
            ("offset", offset.to_string()),
            ("length", data.len().to_string()),
        ];
        let entry = |(key, value): (&str, _)| proto::StringStringEntryProto {
            key: Some(key.to_owned()),
            value: Some(value),
        };
        tensor.external_data = entries.map(entry).into();
        weights.push((offset, data));
    }
    Weights(weights)
}

/// Tells the detached tensors the name of their file.
pub fn locate(model: &mut proto::ModelProto, location: &str) {
    for tensor in tensors(model).into_iter().filter(|tensor| is_external(tensor)) {
        tensor.external_data[0].value = Some(location.to_owned());
    }
}

/// The contents of a data file: each tensor's offset and bytes.
pub struct Weights(Vec<(usize, Bytes)>);

impl Weights {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn size(&self) -> usize {
        self.0.last().map_or(0, |(offset, data)| offset + data.len())
    }

    pub fn write_to(&self, file: &mut impl BufMut) {
        let mut end = 0;
        for (offset, data) in &self.0 {
            file.put_bytes(0, offset - end);
            file.put_slice(data);
            end = offset + data.len();
        }
    }
}

fn is_external(tensor: &TensorProto) -> bool {
    tensor.data_location() == DataLocation::External
}

fn entry<'a>(tensor: &'a TensorProto, key: &str) -> Option<&'a str> {
    tensor.external_data.iter().find(|entry| entry.key() == key).map(|entry| entry.value())
}

/// Every tensor in the model.
fn tensors(model: &mut proto::ModelProto) -> Vec<&mut TensorProto> {
    let training = model.training_info.iter_mut();
    let training = training.flat_map(|it| it.initialization.iter_mut().chain(&mut it.algorithm));
    let mut graphs: Vec<_> = model.graph.iter_mut().chain(training).collect();
    let mut attributes = Vec::new();
    for function in &mut model.functions {
        attributes.extend(&mut function.attribute_proto);
        attributes.extend(function.node.iter_mut().flat_map(|node| &mut node.attribute));
    }
    let (mut dense, mut sparse) = (Vec::new(), Vec::new());
    while !graphs.is_empty() || !attributes.is_empty() {
        for graph in graphs.drain(..) {
            dense.extend(&mut graph.initializer);
            sparse.extend(&mut graph.sparse_initializer);
            attributes.extend(graph.node.iter_mut().flat_map(|node| &mut node.attribute));
        }
        for it in attributes.drain(..) {
            dense.extend(it.t.as_deref_mut().into_iter().chain(&mut it.tensors));
            sparse
                .extend(it.sparse_tensor.as_deref_mut().into_iter().chain(&mut it.sparse_tensors));
            graphs.extend(it.g.as_deref_mut().into_iter().chain(&mut it.graphs));
        }
    }
    dense.extend(sparse.into_iter().flat_map(|it| it.values.iter_mut().chain(&mut it.indices)));
    dense
}
