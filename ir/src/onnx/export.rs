//! From the graph to ONNX messages: gives each value a name that nothing in its scope shares.

use std::mem::take;

use super::names::UniqueNames;
use super::{import, tensor};
use crate::graph::{
    Attribute, AttributeValue, Function, Graph, GraphExtras, Model, Node, Opsets, ValueId, Values,
    canonical_domain,
};
use crate::proto::attribute_proto::AttributeType;
use crate::proto::{self};

pub fn model(model: Model) -> proto::ModelProto {
    let Model { ir_version, opsets, graph, functions, values, extras: mut message, .. } = model;
    let names = vec![None; values.count()];
    let mut exporter = Exporter { values, names, in_scope: UniqueNames::default() };
    message.ir_version = Some(ir_version);
    update_imports(&mut message.opset_import, opsets);
    message.graph = Some(exporter.graph(graph));
    message.functions = functions.into_iter().map(|it| exporter.function(it)).collect();
    message
}

/// Keeps the order and spelling of the imports that the file had.
fn update_imports(imports: &mut Vec<proto::OperatorSetIdProto>, opsets: Opsets) {
    let before = import::opsets(imports);
    imports.retain(|import| opsets.contains_key(canonical_domain(import.domain())));
    for (domain, version) in opsets {
        match before.get(&domain) {
            Some(&unchanged) if unchanged == version => {}
            Some(_) => (imports.iter_mut())
                .filter(|import| canonical_domain(import.domain()) == domain)
                .for_each(|import| import.version = Some(version)),
            None => imports
                .push(proto::OperatorSetIdProto { domain: Some(domain), version: Some(version) }),
        }
    }
}

/// Sets an optional field, leaving it absent if it was absent and stays empty.
fn set(field: &mut Option<String>, text: String) {
    if field.is_some() || !text.is_empty() {
        *field = Some(text);
    }
}

struct Exporter {
    values: Values,
    /// The name of each value of the graph being written and of those that enclose it.
    names: Vec<Option<String>>,
    in_scope: UniqueNames,
}

impl Exporter {
    fn function(&mut self, function: Function) -> proto::FunctionProto {
        let mut message = function.extras;
        let body = self.graph(function.body);
        let names = |infos: Vec<proto::ValueInfoProto>| infos.into_iter().filter_map(|it| it.name);
        message.name = Some(function.name);
        set(&mut message.domain, function.domain);
        set(&mut message.overload, function.overload);
        update_imports(&mut message.opset_import, function.opsets);
        message.attribute = function.parameters;
        message.attribute_proto = self.attributes(function.defaults);
        message.input = names(body.input).collect();
        message.output = names(body.output).collect();
        message.node = body.node;
        message.value_info = body.value_info;
        message
    }

    fn graph(&mut self, graph: Graph) -> proto::GraphProto {
        let defined = self.name_values(&graph);
        let GraphExtras { rest: mut message, annotated } = *graph.extras;
        for (infos, values) in
            [(&mut message.input, graph.inputs), (&mut message.output, graph.outputs)]
        {
            infos.resize_with(values.len(), Default::default);
            infos
                .iter_mut()
                .zip(values)
                .for_each(|(info, it)| info.name = Some(self.name(Some(it))));
        }
        for (mut info, value) in take(&mut message.value_info).into_iter().zip(annotated) {
            if let Some(value) = value {
                info.name.clone_from(&self.names[value.index()]);
            }
            message.value_info.extend(info.name.is_some().then_some(info));
        }
        for (value, tensor) in graph.initializers {
            let name = Some(self.name(Some(value)));
            message.initializer.push(proto::TensorProto { name, ..tensor::export(tensor) });
        }
        let mut node_names = UniqueNames::default();
        for mut node in graph.nodes {
            if !node.name.is_empty() {
                node.name = node_names.claim(&node.name);
            }
            message.node.push(self.node(node));
        }
        for value in defined {
            self.in_scope.release(&self.names[value.index()].take().unwrap_or_default());
        }
        message
    }

    /// The interface chooses first, then the values that were read before those that rules made.
    fn name_values(&mut self, graph: &Graph) -> Vec<ValueId> {
        let mut defined: Vec<_> = graph.definitions().collect();
        defined.sort_unstable();
        defined.dedup();
        for &value in graph.inputs.iter().chain(&graph.outputs).chain(&defined) {
            let wanted = &self.values[value].name;
            self.names[value.index()].get_or_insert_with(|| self.in_scope.claim(wanted));
        }
        defined
    }

    fn name(&self, value: Option<ValueId>) -> String {
        let name = |value: ValueId| self.names[value.index()].clone();
        value
            .map_or_else(String::new, |it| name(it).expect("a node reads only values in its scope"))
    }

    fn node(&mut self, node: Node) -> proto::NodeProto {
        let mut message = *node.extras.unwrap_or_default();
        set(&mut message.name, node.name);
        set(&mut message.domain, node.domain);
        set(&mut message.overload, node.overload);
        message.op_type = Some(node.op);
        message.input = node.inputs.into_iter().map(|value| self.name(value)).collect();
        message.output = node.outputs.into_iter().map(|value| self.name(value)).collect();
        message.attribute = self.attributes(node.attributes);
        message
    }

    fn attributes(&mut self, attributes: Vec<Attribute>) -> Vec<proto::AttributeProto> {
        let attribute = |Attribute { name, value, doc, .. }| proto::AttributeProto {
            name: Some(name),
            doc_string: doc,
            ..self.attribute_value(value)
        };
        attributes.into_iter().map(attribute).collect()
    }

    fn attribute_value(&mut self, value: AttributeValue) -> proto::AttributeProto {
        use proto::AttributeProto as Message;
        let typed =
            |kind: AttributeType| Message { r#type: Some(kind.into()), ..Message::default() };
        match value {
            AttributeValue::Int(i) => Message { i: Some(i), ..typed(AttributeType::Int) },
            AttributeValue::Ints(ints) => Message { ints, ..typed(AttributeType::Ints) },
            AttributeValue::Float(f) => Message { f: Some(f), ..typed(AttributeType::Float) },
            AttributeValue::Floats(floats) => Message { floats, ..typed(AttributeType::Floats) },
            AttributeValue::Text(s) => Message { s: Some(s), ..typed(AttributeType::String) },
            AttributeValue::Tensor(t) => {
                Message { t: Some(tensor::export(t).into()), ..typed(AttributeType::Tensor) }
            }
            AttributeValue::Graph(g) => {
                Message { g: Some(self.graph(*g).into()), ..typed(AttributeType::Graph) }
            }
            AttributeValue::Graphs(graphs) => {
                let graphs = graphs.into_iter().map(|graph| self.graph(graph)).collect();
                Message { graphs, ..typed(AttributeType::Graphs) }
            }
            AttributeValue::Reference(name, kind) => {
                Message { ref_attr_name: Some(name), ..typed(kind) }
            }
            AttributeValue::Opaque(message) => *message,
        }
    }
}
