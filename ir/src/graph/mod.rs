//! The model as the rewriter sees it: nodes in dependency order, joined by [`ValueId`]s.
//!
//! Names and scopes are resolved on reading and assigned again on writing, so nothing here can
//! capture or shadow a value by accident. Fields named `extras` carry the rest of an ONNX message
//! from reading to writing; only the `onnx` module looks inside them.

mod attribute;
mod dead_code;
mod defaults;
mod element;
mod extras;
mod node;
mod opsets;
mod tensor;
mod value;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

pub use attribute::{Attribute, AttributeValue};
pub use defaults::is_default;
pub use element::Element;
pub use extras::GraphExtras;
pub use node::{Node, PLUGIN_NAMESPACE, PLUGIN_VERSION, source};
pub use opsets::{first_ir_version, first_opset};
pub use tensor::{Number, Tensor};
pub use value::{Declaration, ValueId, Values};

use crate::proto;

/// The version of each operator domain. The standard domain is `""`.
pub type Opsets = BTreeMap<String, i64>;

/// The standard domain has two spellings.
pub fn canonical_domain(domain: &str) -> &str {
    if domain == "ai.onnx" { "" } else { domain }
}

#[derive(Clone, Debug)]
pub struct Model {
    pub ir_version: i64,
    pub opsets: Opsets,
    /// If the file names no standard opset, those that its nodes' forms allow. They were read at one.
    pub possible_opsets: Option<RangeInclusive<i64>>,
    pub graph: Graph,
    pub functions: Vec<Function>,
    /// The values of every graph, subgraph and function.
    pub values: Values,
    pub extras: proto::ModelProto,
}

#[derive(Clone, Debug, Default)]
pub struct Graph {
    pub inputs: Vec<ValueId>,
    pub outputs: Vec<ValueId>,
    pub initializers: Vec<(ValueId, Tensor)>,
    /// Every node comes after those whose outputs it reads.
    pub nodes: Vec<Node>,
    /// Values that `extras` mentions by name, which therefore must stay.
    pub pinned: Vec<ValueId>,
    pub extras: Box<GraphExtras>,
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub domain: String,
    pub name: String,
    pub overload: String,
    /// Attributes without a default.
    pub parameters: Vec<String>,
    pub defaults: Vec<Attribute>,
    pub opsets: Opsets,
    pub body: Graph,
    pub extras: proto::FunctionProto,
}

impl Model {
    /// The version of the standard operators.
    pub fn opset(&self) -> i64 {
        self.opsets.get("").copied().unwrap_or(1)
    }

    /// The main graph and the body of each function.
    pub fn graphs(&self) -> impl Iterator<Item = &Graph> {
        [&self.graph].into_iter().chain(self.functions.iter().map(|function| &function.body))
    }

    /// Every node, those in subgraphs and functions included.
    pub fn nodes(&self) -> Vec<&Node> {
        let mut nodes = Vec::new();
        self.graphs().for_each(|graph| graph.walk(&mut |node| nodes.push(node)));
        nodes
    }

    pub fn uses_domain(&self, domain: &str) -> bool {
        self.nodes().iter().any(|node| node.domain == domain)
    }

    /// The inputs that a caller must feed: TensorRT takes one with an initializer as a constant.
    pub fn fed_inputs(&self) -> Vec<ValueId> {
        let stored: rustc_hash::FxHashSet<_> =
            self.graph.initializers.iter().map(|(value, _)| *value).collect();
        self.graph.inputs.iter().copied().filter(|input| !stored.contains(input)).collect()
    }
}

impl Graph {
    /// Visits every node, those in subgraphs included.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Node)) {
        for node in &self.nodes {
            node.walk(visit);
        }
    }

    /// Visits every node, those in subgraphs included.
    pub fn walk_mut(&mut self, visit: &mut impl FnMut(&mut Node)) {
        for node in &mut self.nodes {
            node.walk_mut(visit);
        }
    }

    pub fn node_count(&self) -> usize {
        let mut count = 0;
        self.walk(&mut |_| count += 1);
        count
    }

    /// Whether the graph's contents can be written into another one.
    pub fn is_movable(&self) -> bool {
        !self.extras.has_sparse_initializers()
    }

    /// The node of this graph that computes `value`.
    pub fn producer(&self, value: ValueId) -> Option<&Node> {
        self.nodes.iter().find(|node| node.output(0) == Some(value))
    }

    /// How often the graph's nodes and its outputs read `value`.
    pub fn reads(&self, value: ValueId) -> usize {
        let mut count = self.outputs.iter().filter(|&&output| output == value).count();
        for node in &self.nodes {
            node.for_each_read(|read| count += usize::from(read == value));
        }
        count
    }

    /// The values that this graph itself defines. One may appear twice.
    pub fn definitions(&self) -> impl Iterator<Item = ValueId> + '_ {
        (self.inputs.iter().chain(&self.pinned).copied())
            .chain(self.initializers.iter().map(|(value, _)| *value))
            .chain(self.nodes.iter().flat_map(Node::defined))
    }

    /// Replaces every value, wherever it is defined or read, with `replacement(value)`.
    pub fn substitute(&mut self, replacement: &mut impl FnMut(ValueId) -> ValueId) {
        let stored = self.initializers.iter_mut().map(|(value, _)| value);
        let listed = self.inputs.iter_mut().chain(&mut self.outputs).chain(&mut self.pinned);
        listed.chain(stored).for_each(|value| *value = replacement(*value));
        self.extras.annotated().for_each(|value| *value = replacement(*value));
        for node in &mut self.nodes {
            let ends = node.inputs.iter_mut().chain(&mut node.outputs).chain([&mut node.origin]);
            ends.flatten().for_each(|value| *value = replacement(*value));
            node.subgraphs_mut().for_each(|subgraph| subgraph.substitute(replacement));
        }
    }
}

impl Function {
    /// What a call names it by: its domain, its name and its overload.
    pub fn key(&self) -> [&str; 3] {
        [&self.domain, &self.name, &self.overload]
    }
}
