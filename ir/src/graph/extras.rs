use std::collections::BTreeSet;

use super::{Declaration, Element, Graph, ValueId};
use crate::proto;
use crate::proto::tensor_shape_proto::{Dimension, dimension};
use crate::proto::type_proto::Value::TensorType;

/// What a graph's message holds besides its nodes and initializers.
#[derive(Clone, Debug, Default)]
pub struct GraphExtras {
    pub(crate) rest: proto::GraphProto,
    /// The value that each entry of `rest.value_info` describes, if the graph defines it.
    pub(crate) annotated: Vec<Option<ValueId>>,
}

impl GraphExtras {
    /// For a new subgraph, which ONNX wants to have a name.
    pub fn named(name: &str) -> Self {
        let rest = proto::GraphProto { name: Some(name.to_owned()), ..Default::default() };
        Self { rest, annotated: Vec::new() }
    }

    /// For a new Loop's body. ONNX Runtime wants the ranks of its first two inputs.
    pub fn of_loop_body() -> Self {
        let scalar = |element| typed(element, Some(Vec::new()));
        let mut extras = Self::named("body");
        extras.rest.input = [Element::Int64, Element::Bool].map(scalar).into();
        extras
    }

    pub fn annotated(&mut self) -> impl Iterator<Item = &mut ValueId> {
        self.annotated.iter_mut().flatten()
    }

    /// Drops what the graph declares of each inner value that `is_wrong`.
    pub fn drop_declarations(&mut self, is_wrong: impl Fn(ValueId) -> bool) {
        let entries = self.rest.value_info.drain(..).zip(self.annotated.drain(..));
        (self.rest.value_info, self.annotated) =
            entries.filter(|(_, value)| !value.is_some_and(&is_wrong)).unzip();
    }

    /// Adds what is `known` of a value, unless the graph declares it already.
    pub fn declare(&mut self, value: ValueId, known: Declaration) {
        let is_new = !self.annotated.contains(&Some(value));
        let Some(element) = known.element.filter(|_| is_new) else { return };
        let axis = |length: Option<i64>| length.map(dimension::Value::DimValue);
        let axes = known.shape.map(|it| it.into_iter().map(axis).collect());
        self.rest.value_info.push(typed(element, axes));
        self.annotated.push(Some(value));
    }

    pub fn has_sparse_initializers(&self) -> bool {
        !self.rest.sparse_initializer.is_empty()
    }
}

impl Graph {
    /// Each of `axes` is a length, or the name of a dynamic one.
    pub fn add_input(
        &mut self,
        value: ValueId,
        element: Element,
        axes: impl Iterator<Item = Result<i64, String>>,
    ) {
        let axis = |it: Result<_, _>| {
            Some(it.map_or_else(dimension::Value::DimParam, dimension::Value::DimValue))
        };
        self.extras.rest.input.resize_with(self.inputs.len(), Default::default);
        self.extras.rest.input.push(typed(element, Some(axes.map(axis).collect())));
        self.inputs.push(value);
    }

    pub fn remove_inputs(&mut self) {
        self.inputs.clear();
        self.extras.rest.input.clear();
    }

    /// Each axis of an input that has a name: the input, the axis and that name.
    pub fn axis_names(&self) -> Vec<(ValueId, usize, &str)> {
        let mut names = Vec::new();
        for (&input, info) in self.inputs.iter().zip(&self.extras.rest.input) {
            let Some(TensorType(tensor)) = info.r#type.as_ref().and_then(|it| it.value.as_ref())
            else {
                continue;
            };
            for (axis, dim) in tensor.shape.iter().flat_map(|it| &it.dim).enumerate() {
                if let Some(dimension::Value::DimParam(name)) = &dim.value {
                    names.push((input, axis, name.as_str()));
                }
            }
        }
        names
    }

    /// Takes these names from the inputs' axes, which stay dynamic.
    pub fn drop_axis_names(&mut self, names: &BTreeSet<String>) {
        for info in &mut self.extras.rest.input {
            let Some(TensorType(tensor)) = info.r#type.as_mut().and_then(|it| it.value.as_mut())
            else {
                continue;
            };
            for dim in tensor.shape.iter_mut().flat_map(|it| &mut it.dim) {
                dim.value.take_if(
                    |it| matches!(it, dimension::Value::DimParam(name) if names.contains(name)),
                );
            }
        }
    }

    pub fn add_output(&mut self, value: ValueId, element: Element, rank: Option<usize>) {
        self.extras.rest.output.resize_with(self.outputs.len(), Default::default);
        self.extras.rest.output.push(typed(element, rank.map(|rank| vec![None; rank])));
        self.outputs.push(value);
    }
}

fn typed(element: Element, axes: Option<Vec<Option<dimension::Value>>>) -> proto::ValueInfoProto {
    let axis = |value| Dimension { value, ..Default::default() };
    let shape = axes.map(|it| proto::TensorShapeProto { dim: it.into_iter().map(axis).collect() });
    let tensor = proto::type_proto::Tensor { elem_type: Some(element as i32), shape };
    let value = Some(TensorType(tensor));
    let r#type = Some(proto::TypeProto { value, ..Default::default() });
    proto::ValueInfoProto { r#type, ..Default::default() }
}
