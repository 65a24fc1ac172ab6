//! Makes a model of some of another's nodes.
//!
//! A tensor that a kept node reads from a lost one becomes an input, with the type, the shape and
//! the profile that it had. That holds inside subgraphs too, and the kept nodes of a lost If or Loop
//! take its place.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};
use trtmend_ir::graph::{
    Declaration, Element, Graph, GraphExtras, Model, Node, Tensor, ValueId, Values,
};
use trtmend_ir::infer::{Dim, Facts};

use super::profile::{Input, Job, Range};
use crate::catalog::Catalog;
use crate::engine::Library;

/// Nodes, by their places in [`Cutter::nodes`].
pub type Selection = BTreeSet<usize>;

/// TensorRT computes no longer tensor as a shape.
const LONGEST_SHAPE: usize = 64;

/// For a length that depends on the data.
const SOME_LENGTHS: [i64; 3] = [1, 8, 64];

pub struct Cutter<'a> {
    model: &'a Model,
    catalog: &'a Catalog,
    /// Each comes after those that it reads, and after those inside it.
    pub nodes: Vec<&'a Node>,
    /// For each node, the place of the first that is inside it; its own if none is.
    starts: Vec<usize>,
    producers: FxHashMap<ValueId, usize>,
    stored: FxHashMap<ValueId, &'a Tensor>,
    /// What the model reads or gives.
    needed: FxHashSet<ValueId>,
    /// The results of computations on constants and shapes. As inputs they would be something else
    /// to TensorRT, so their nodes stay with their readers.
    attached: FxHashSet<ValueId>,
    facts: Facts,
    facts_at: [Facts; 3],
}

impl<'a> Cutter<'a> {
    pub fn new(job: &'a Job) -> Self {
        let mut cutter = Self {
            model: &job.model,
            catalog: &job.catalog,
            nodes: Vec::new(),
            starts: Vec::new(),
            producers: FxHashMap::default(),
            stored: FxHashMap::default(),
            needed: FxHashSet::default(),
            attached: FxHashSet::default(),
            facts: job.facts(None),
            facts_at: std::array::from_fn(|end| job.facts(Some(end))),
        };
        cutter.index(&job.model.graph, &mut FxHashSet::default());
        cutter
    }

    fn index(&mut self, graph: &'a Graph, constants: &mut FxHashSet<ValueId>) {
        self.stored.extend(graph.initializers.iter().map(|(value, tensor)| (*value, tensor)));
        constants.extend(graph.initializers.iter().map(|(value, _)| *value));
        self.needed.extend(&graph.outputs);
        for node in &graph.nodes {
            let start = self.nodes.len();
            node.subgraphs().for_each(|subgraph| self.index(subgraph, constants));
            let inputs = || node.inputs.iter().flatten();
            let is_plain = !node.has_subgraphs() && !node.is_random();
            let is_constant = is_plain && inputs().all(|it| constants.contains(it));
            let is_known = |it| self.attached.contains(it) || self.stored.contains_key(it);
            let is_from_shapes = matches!(node.standard_op(), "Shape" | "Size")
                || is_plain && inputs().all(is_known);
            for value in node.defined() {
                let count = self.facts.get(value).dims().and_then(|it| Tensor::volume(&it));
                if is_constant || is_from_shapes && count.is_some_and(|it| it <= LONGEST_SHAPE) {
                    self.attached.insert(value);
                }
                constants.extend(is_constant.then_some(value));
                self.producers.insert(value, self.nodes.len());
            }
            self.needed.extend(inputs());
            self.starts.push(start);
            self.nodes.push(node);
        }
    }

    /// A node, and all that are inside it.
    pub fn with_inner(&self, place: usize) -> impl Iterator<Item = usize> + use<> {
        self.starts[place]..=place
    }

    /// The nodes whose results this one reads, or gives as those of its subgraphs.
    pub fn sources(&self, place: usize) -> impl Iterator<Item = usize> {
        reads(self.nodes[place]).filter_map(|value| self.producers.get(&value).copied())
    }

    /// `chosen`, with the nodes whose results cannot become inputs.
    pub fn complete(&self, chosen: &Selection) -> Selection {
        let (mut kept, mut open) = (chosen.clone(), Vec::from_iter(chosen.iter().copied()));
        while let Some(place) = open.pop() {
            for value in reads(self.nodes[place]) {
                let fact = self.facts.get(value);
                let must_stay =
                    self.attached.contains(&value) || fact.element.and(fact.rank()).is_none();
                let producer =
                    self.producers.get(&value).filter(|it| must_stay && !kept.contains(it));
                let added = producer.into_iter().flat_map(|&it| self.with_inner(it));
                open.extend(added.filter(|&it| kept.insert(it)));
            }
        }
        kept
    }

    /// `None` if the nodes have no result, or read something of which too little is known.
    pub fn cut(&self, kept: &Selection) -> Option<Job> {
        let mut values = self.model.values.clone();
        let nodes = self.copy(&self.model.graph, kept, &mut 0, &mut values);
        let mut graph =
            Graph { nodes, extras: GraphExtras::named("part").into(), ..Graph::default() };
        let (mut read, mut defined) = (BTreeSet::new(), FxHashSet::default());
        graph.walk(&mut |node| {
            read.extend(node.inputs.iter().flatten().copied());
            defined.extend(node.defined().chain(node.subgraphs().flat_map(Graph::definitions)));
        });

        let (mut inputs, mut axes) = (Vec::new(), BTreeMap::new());
        for &value in read.iter().filter(|it| !defined.contains(it)) {
            match self.stored.get(&value) {
                Some(&tensor) => graph.initializers.push((value, tensor.clone())),
                None => inputs.push(self.add_input(value, &mut graph, &mut values, &mut axes)?),
            }
        }
        let is_result = |value: &ValueId| {
            self.needed.contains(value) && !read.contains(value)
                || self.model.graph.outputs.contains(value)
        };
        let results: Vec<_> =
            graph.nodes.iter().flat_map(Node::defined).filter(is_result).collect();
        for &value in &results {
            // ONNX wants both, even of an operator that nobody knows.
            let fact = self.facts.get(value);
            graph.add_output(
                value,
                fact.element.unwrap_or(Element::Float),
                fact.rank().or(Some(0)),
            );
        }
        graph.remove_dead_code(&values, &mut |_| {});

        let Model { ir_version, opsets, functions, .. } = self.model;
        let (library, mut calls) = (Library::new(functions), false);
        graph.walk(&mut |node| calls |= library.called_by(node).is_some());
        let model = Model {
            // Before version 4, initializers would have to be inputs too.
            ir_version: (*ir_version).max(4),
            opsets: opsets.clone(),
            possible_opsets: None,
            graph,
            functions: if calls { functions.clone() } else { Vec::new() },
            values,
            extras: Default::default(),
        };
        (!results.is_empty()).then_some(Job { model, inputs, catalog: self.catalog.clone() })
    }

    /// The kept nodes of `graph`, of which the first has the place `next`.
    fn copy(
        &self,
        graph: &Graph,
        kept: &Selection,
        next: &mut usize,
        values: &mut Values,
    ) -> Vec<Node> {
        let mut nodes = Vec::new();
        for node in &graph.nodes {
            let bodies: Vec<_> =
                node.subgraphs().map(|it| self.copy(it, kept, next, values)).collect();
            *next += 1;
            if !kept.contains(&(*next - 1)) {
                nodes.extend(bodies.into_iter().flatten());
                continue;
            }
            let mut node = node.clone();
            for (subgraph, body) in node.subgraphs_mut().zip(bodies) {
                subgraph.nodes = body;
                own_outputs(subgraph, self.model.opset(), values);
            }
            nodes.push(node);
        }
        nodes
    }

    /// `axes` numbers the dynamic lengths, so that equal ones get one name.
    fn add_input(
        &self,
        value: ValueId,
        graph: &mut Graph,
        values: &mut Values,
        axes: &mut BTreeMap<Dim, usize>,
    ) -> Option<Input> {
        let fact = self.facts.get(value);
        let (element, dims) = fact.element.zip(fact.shape.as_deref())?;
        let length = |dim: &Dim| {
            let count = axes.len();
            dim.known().ok_or_else(|| format!("length{}", axes.entry(dim.clone()).or_insert(count)))
        };
        graph.add_input(value, element, dims.iter().map(length));
        let shape = Some(dims.iter().map(Dim::known).collect());
        values.declare(value, Declaration { element: Some(element), shape });

        let shape_at = |end: usize| {
            let shape = self.facts_at[end].get(value).shape.as_deref();
            let length = |(axis, dim): (usize, &Dim)| {
                dim.known().or_else(|| shape?.get(axis)?.known()).unwrap_or(SOME_LENGTHS[end])
            };
            dims.iter().enumerate().map(length).collect()
        };
        let [least, usual, most] = self.facts_at.each_ref().map(|it| it.get(value).ints());
        Some(Input {
            name: values[value].name.clone(),
            element: element.to_string(),
            shapes: ascending(std::array::from_fn(shape_at)),
            values: (|| Some(ascending([least?, usual?, most?])))(),
        })
    }
}

/// What a node needs from the graphs around and inside it.
fn reads(node: &Node) -> impl Iterator<Item = ValueId> {
    node.inputs.iter().flatten().chain(node.subgraphs().flat_map(|it| &it.outputs)).copied()
}

/// A subgraph must compute its outputs itself, so those that come from outside now are copied.
fn own_outputs(graph: &mut Graph, opset: i64, values: &mut Values) {
    let defined: FxHashSet<_> = graph.definitions().collect();
    for output in graph.outputs.iter_mut().filter(|it| !defined.contains(it)) {
        let copy = values.add_like(*output, format!("{}/copy", values[*output].name));
        graph.nodes.push(Node::standard("Identity", opset, &[*output], copy));
        *output = copy;
    }
}

/// A length may shrink as an input grows, but a profile may not.
fn ascending([least, usual, most]: Range) -> Range {
    let each = |pick: fn(i64, i64) -> i64| {
        let triples = usual.iter().zip(least.iter().zip(&most));
        triples.map(|(&a, (&b, &c))| pick(a, pick(b, c))).collect()
    };
    [each(i64::min), usual.clone(), each(i64::max)]
}
