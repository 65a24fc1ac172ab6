//! From ONNX messages to the graph: resolves names, and refuses what has no meaning.

use std::mem::take;

use rustc_hash::FxHashMap;

use super::{opset_guess, order, tensor};
use crate::error::{Result, invalid_model};
use crate::graph::{
    Attribute, AttributeValue, Declaration, Element, Function, Graph, GraphExtras, Model, Node,
    Opsets, ValueId, Values, canonical_domain,
};
use crate::proto::attribute_proto::AttributeType;
use crate::proto::tensor_shape_proto::dimension;
use crate::proto::{self, type_proto};

pub fn model(mut message: proto::ModelProto) -> Result<Model> {
    let mut opsets = opsets(&message.opset_import);
    let possible_opsets = (!opsets.contains_key("")).then(|| opset_guess::possible(&message));
    if let Some(possible) = &possible_opsets {
        opsets.insert(String::new(), opset_guess::likeliest(&message, possible));
    }
    let Some(graph) = message.graph.take() else { invalid_model!("it has no graph") };
    let mut importer = Importer { opsets: opsets.clone(), ..Importer::default() };
    let mut graph = importer.graph(graph)?;
    graph.inputs.iter().try_for_each(|&input| check_size(input, &importer.values))?;
    if !message.training_info.is_empty() {
        graph.pinned.extend(graph.initializers.iter().map(|(value, _)| *value));
    }
    check_distinct(&message.functions)?;
    let functions = take(&mut message.functions).into_iter();
    let functions = functions.map(|it| importer.function(it)).collect::<Result<_>>()?;
    importer.values.finish_reading();
    let (ir_version, values) = (message.ir_version(), importer.values);
    Ok(Model { ir_version, opsets, possible_opsets, graph, functions, values, extras: message })
}

/// Runtimes differ in which of two definitions they take.
fn check_distinct(functions: &[proto::FunctionProto]) -> Result<()> {
    let mut defined = FxHashMap::default();
    for function in functions {
        let key = (canonical_domain(function.domain()), function.name(), function.overload());
        if defined.insert(key, function).is_some_and(|earlier| earlier != function) {
            invalid_model!("the function {:?} is defined twice", function.name());
        }
    }
    Ok(())
}

fn check_size(input: ValueId, values: &Values) -> Result<()> {
    let (name, shape) = (&values[input].name, &values[input].declared.shape);
    let lengths: Vec<_> = shape.iter().flatten().flatten().copied().collect();
    if lengths.iter().try_fold(1i64, |size, &length| size.checked_mul(length.max(1))).is_none() {
        invalid_model!("the lengths {lengths:?} of input {name:?} overflow 64 bits");
    }
    Ok(())
}

pub fn opsets(imports: &[proto::OperatorSetIdProto]) -> Opsets {
    let mut opsets = Opsets::new();
    for import in imports {
        // The specification binds a domain that is imported twice to its highest version.
        let version = opsets.entry(canonical_domain(import.domain()).to_owned()).or_default();
        *version = import.version().max(*version);
    }
    opsets
}

#[derive(Default)]
struct Importer {
    values: Values,
    /// The names of each enclosing graph, innermost last.
    scopes: Vec<FxHashMap<String, ValueId>>,
    opsets: Opsets,
    /// The imports of the function being read, which go before the model's.
    function_opsets: Opsets,
}

impl Importer {
    fn function(&mut self, mut message: proto::FunctionProto) -> Result<Function> {
        let named = |name| proto::ValueInfoProto { name: Some(name), ..Default::default() };
        let body = proto::GraphProto {
            input: take(&mut message.input).into_iter().map(named).collect(),
            output: take(&mut message.output).into_iter().map(named).collect(),
            node: take(&mut message.node),
            value_info: take(&mut message.value_info),
            ..Default::default()
        };
        let opsets = opsets(&message.opset_import);
        self.function_opsets.clone_from(&opsets);
        Ok(Function {
            domain: canonical_domain(message.domain()).to_owned(),
            name: message.name().to_owned(),
            overload: message.overload().to_owned(),
            parameters: take(&mut message.attribute),
            defaults: self.attributes(take(&mut message.attribute_proto))?,
            opsets,
            body: self.graph(body)?,
            extras: message,
        })
    }

    fn opset(&self, domain: &str) -> i64 {
        self.function_opsets.get(domain).or(self.opsets.get(domain)).copied().unwrap_or(1)
    }

    fn graph(&mut self, mut message: proto::GraphProto) -> Result<Graph> {
        self.scopes.push(FxHashMap::default());
        let mut graph = Graph::default();
        for initializer in take(&mut message.initializer) {
            graph
                .initializers
                .push((self.define(initializer.name())?, tensor::import(initializer)?));
        }
        for sparse in &message.sparse_initializer {
            graph.pinned.push(self.define(sparse.values.as_ref().map_or("", |it| it.name()))?);
        }
        let mut defaults = self.scopes.last().cloned().unwrap_or_default();
        for input in &message.input {
            let stored = defaults.remove(input.name());
            graph.inputs.push(stored.map_or_else(|| self.define(input.name()), Ok)?);
        }
        // Outputs first, since a node may read one that comes later in the file.
        let outputs = message.node.iter().map(|node| self.define_outputs(node));
        let outputs = outputs.collect::<Result<Vec<_>>>()?;
        for (node, outputs) in take(&mut message.node).into_iter().zip(outputs) {
            graph.nodes.push(self.node(node, outputs)?);
        }
        graph.nodes = order::sort(graph.nodes, &self.values)?;
        for output in &message.output {
            let value = self.graph_output(output.name(), &mut graph)?;
            graph.outputs.push(value);
        }
        for info in message.value_info.iter().chain(&message.output).chain(&message.input) {
            if let (Some(value), Some(declared)) = (self.local(info.name()), declaration(info)) {
                self.values.declare(value, declared);
            }
        }
        for annotation in &message.quantization_annotation {
            let parameters = annotation.quant_parameter_tensor_names.iter().map(|it| it.value());
            let names = parameters.chain([annotation.tensor_name()]);
            graph.pinned.extend(names.filter_map(|name| self.local(name)));
        }
        let annotated = message.value_info.iter().map(|info| self.local(info.name())).collect();
        *graph.extras = GraphExtras { rest: message, annotated };
        self.scopes.pop();
        Ok(graph)
    }

    /// Gives an output that names an enclosing graph's value a node of its own, as ONNX requires.
    fn graph_output(&mut self, name: &str, graph: &mut Graph) -> Result<ValueId> {
        if let Some(value) = self.local(name) {
            return Ok(value);
        }
        let Some(outer) = self.visible(name) else {
            invalid_model!("nothing produces the output {name:?}");
        };
        let copy = self.values.add(name.to_owned());
        graph.nodes.push(Node::standard("Identity", self.opset(""), &[outer], copy));
        Ok(copy)
    }

    fn node(
        &mut self,
        mut message: proto::NodeProto,
        outputs: Vec<Option<ValueId>>,
    ) -> Result<Node> {
        let mut inputs = Vec::with_capacity(message.input.len());
        for name in take(&mut message.input) {
            let value = self.visible(&name);
            if value.is_none() && !name.is_empty() {
                let (node, op) = (message.name(), message.op_type());
                invalid_model!("node {node:?} ({op}) reads {name:?}, which nothing produces");
            }
            inputs.push(value);
        }
        message.output = Vec::new();
        let domain = canonical_domain(message.domain()).to_owned();
        Ok(Node {
            name: message.name.as_mut().map(take).unwrap_or_default(),
            op: message.op_type.take().unwrap_or_default(),
            overload: message.overload.as_mut().map(take).unwrap_or_default(),
            opset: self.opset(&domain),
            domain,
            inputs,
            origin: outputs.iter().flatten().next().copied(),
            outputs,
            attributes: self.attributes(take(&mut message.attribute))?,
            extras: Some(Box::new(message)),
        })
    }

    fn attributes(&mut self, messages: Vec<proto::AttributeProto>) -> Result<Vec<Attribute>> {
        let attribute = |mut message: proto::AttributeProto| {
            let (name, doc) = (message.name.take().unwrap_or_default(), message.doc_string.take());
            Ok(Attribute::documented(name, self.attribute_value(message)?, doc))
        };
        messages.into_iter().map(attribute).collect()
    }

    fn attribute_value(&mut self, message: proto::AttributeProto) -> Result<AttributeValue> {
        Ok(match attribute_type(&message) {
            kind if !message.ref_attr_name().is_empty() => {
                AttributeValue::Reference(message.ref_attr_name().to_owned(), kind)
            }
            AttributeType::Int => AttributeValue::Int(message.i()),
            AttributeType::Ints => AttributeValue::Ints(message.ints),
            AttributeType::Float => AttributeValue::Float(message.f()),
            AttributeType::Floats => AttributeValue::Floats(message.floats),
            AttributeType::String => AttributeValue::Text(message.s.unwrap_or_default()),
            AttributeType::Tensor => tensor::import(*message.t.unwrap_or_default())?.into(),
            AttributeType::Graph => {
                AttributeValue::Graph(Box::new(self.graph(*message.g.unwrap_or_default())?))
            }
            AttributeType::Graphs => {
                let graphs = message.graphs.into_iter().map(|graph| self.graph(graph));
                AttributeValue::Graphs(graphs.collect::<Result<_>>()?)
            }
            _ => AttributeValue::Opaque(Box::new(message)),
        })
    }

    fn define_outputs(&mut self, node: &proto::NodeProto) -> Result<Vec<Option<ValueId>>> {
        let define = |name: &String| (!name.is_empty()).then(|| self.define(name)).transpose();
        node.output.iter().map(define).collect()
    }

    fn define(&mut self, name: &str) -> Result<ValueId> {
        if name.is_empty() {
            invalid_model!("an input or initializer has no name");
        }
        let value = self.values.add(name.to_owned());
        let scope = self.scopes.last_mut().expect("values are defined inside a graph");
        if scope.insert(name.to_owned(), value).is_some() {
            invalid_model!("{name:?} is defined twice");
        }
        Ok(value)
    }

    fn local(&self, name: &str) -> Option<ValueId> {
        self.scopes.last()?.get(name).copied()
    }

    fn visible(&self, name: &str) -> Option<ValueId> {
        self.scopes.iter().rev().find_map(|scope| scope.get(name)).copied()
    }
}

/// IR version 1 has no type field: there, the field that is set decides.
fn attribute_type(message: &proto::AttributeProto) -> AttributeType {
    let candidates = [
        (message.r#type() != AttributeType::Undefined, message.r#type()),
        (message.i.is_some(), AttributeType::Int),
        (message.f.is_some(), AttributeType::Float),
        (message.s.is_some(), AttributeType::String),
        (message.t.is_some(), AttributeType::Tensor),
        (message.g.is_some(), AttributeType::Graph),
        (!message.ints.is_empty(), AttributeType::Ints),
        (!message.floats.is_empty(), AttributeType::Floats),
        (!message.graphs.is_empty(), AttributeType::Graphs),
    ];
    candidates.iter().find(|(is_set, _)| *is_set).map_or(AttributeType::Undefined, |it| it.1)
}

fn declaration(info: &proto::ValueInfoProto) -> Option<Declaration> {
    let type_proto::Value::TensorType(tensor) = info.r#type.as_ref()?.value.as_ref()? else {
        return None;
    };
    let length = |dim: &proto::tensor_shape_proto::Dimension| match dim.value {
        // Several exporters write -1 for a dynamic axis.
        Some(dimension::Value::DimValue(length)) if length >= 0 => Some(length),
        _ => None,
    };
    Some(Declaration {
        element: Element::from_code(tensor.elem_type().into()),
        shape: tensor.shape.as_ref().map(|shape| shape.dim.iter().map(length).collect()),
    })
}
