use super::{Element, ValueId};
use crate::proto;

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
        let scalar = |element: Element| {
            let tensor = proto::type_proto::Tensor {
                elem_type: Some(element as i32),
                shape: Some(Default::default()),
            };
            let value = Some(proto::type_proto::Value::TensorType(tensor));
            let r#type = Some(proto::TypeProto { value, ..Default::default() });
            proto::ValueInfoProto { r#type, ..Default::default() }
        };
        let mut extras = Self::named("body");
        extras.rest.input = [Element::Int64, Element::Bool].map(scalar).into();
        extras
    }

    pub fn annotated(&mut self) -> impl Iterator<Item = &mut ValueId> {
        self.annotated.iter_mut().flatten()
    }

    pub fn has_sparse_initializers(&self) -> bool {
        !self.rest.sparse_initializer.is_empty()
    }
}
