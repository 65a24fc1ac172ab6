//! NVIDIA's `.scn.onnx` files, in which a value stands for features together with their sites.

use rustc_hash::FxHashMap;
use trtmend_contract::Value;
use trtmend_ir::builder::{Builder, Expr};
use trtmend_ir::error::{Error, Result};
use trtmend_ir::graph::{Attribute, Declaration, Element, Model, Node, ValueId};
use trtmend_ir::infer::Facts;
use trtmend_operators::{create_voxel_grid, sparse_conv, sparse_sites, sparse_table};
use trtmend_sdk::Operator;

use super::layer::{Layer, as_volume, operands};
use crate::options::Options;

const COORDINATES: &str = "coordinates";
/// All nodes are written anew, and from this opset on the builder needs no newer one.
const OPSET: i64 = 15;
const SHAPE: &str = "input_spatial_shape";

/// They say nothing that the weights and the geometry do not, or serve int8 or NVIDIA's own buffers.
const IDLE: &[&str] = &[
    "ndim",
    "in_channels",
    "out_channels",
    "input_shape",
    "output_shape",
    "output_spatial_shape",
    "output_bound",
    "format",
    "precision",
    "output_precision",
    "input_dynamic_range",
    "weight_dynamic_ranges",
    "input0_dynamic_range",
    "input1_dynamic_range",
];

pub fn is_scn(model: &Model) -> bool {
    let is_layer = |it: &Node| {
        it.domain.is_empty() && it.op == "SparseConvolution" && it.attribute(SHAPE).is_some()
    };
    model.graph.nodes.iter().any(is_layer)
}

/// Says what it has done, if the model is such a file.
pub fn import(model: &mut Model, options: &Options) -> Result<Option<String>> {
    if !is_scn(model) {
        return Ok(None);
    }
    let (opset, inputs) = (model.opset().max(OPSET), model.fed_inputs());
    model.opsets.insert(String::new(), opset);
    let Model { graph, values, .. } = model;
    let channels =
        |it: ValueId| values[it].declared.element.zip(*values[it].declared.shape.as_ref()?.get(1)?);
    let (&[features], Some(first)) =
        (&inputs[..], graph.nodes.iter().find(|it| it.ints(SHAPE).is_some()))
    else {
        return Err(Error::InvalidModel("a .scn.onnx file must have one input".to_owned()));
    };
    let (element, channels) = channels(features)
        .ok_or_else(|| Error::InvalidModel("its input is not declared as a matrix".to_owned()))?;
    let axes = first.ints(SHAPE).map_or(3, <[_]>::len).clamp(1, 3);
    let coordinates = values.add(COORDINATES.to_owned());
    graph.remove_inputs();
    for (input, element, columns) in
        [(features, element, channels), (coordinates, Element::Int32, axes as i64 + 1)]
    {
        values.declare(
            input,
            Declaration { element: Some(element), shape: Some(vec![None, Some(columns)]) },
        );
        graph.add_input(input, element, [Err("voxels".to_owned()), Ok(columns)].into_iter());
    }

    let mut facts = Facts::new(options.catalog.contracts());
    facts.declare_inputs(graph, values, |_, _| (0, i64::MAX));
    facts.declare_initializers(graph);
    let dense = graph.nodes.iter().find(|it| it.op == "ScatterDense");
    let batch = dense.and_then(|it| it.ints("output_shape")?.first().copied()).unwrap_or(1);
    let anchor = Node { name: "scn".to_owned(), ..Node::default() };
    let (results, written) = Builder::run(values, &mut facts, opset, &anchor, |b| {
        let sites = Sites { rows: as_volume(b.value(coordinates), axes), spread: [1; 3] };
        let first = (features, (b.value(features), Some(sites)));
        let mut network = Network {
            b,
            batch,
            voxels: sites.rows.length(0),
            made: [first].into_iter().collect(),
            tables: Vec::new(),
            layers: FxHashMap::default(),
        };
        for node in &graph.nodes {
            network.add(node).map_err(|cause| {
                format!("{:?} ({}) cannot be read, as {cause}", node.name, node.op)
            })?;
        }
        let output = |it: &ValueId| {
            network.made.get(it).map(|it| it.0.id).ok_or("an output is made by no node")
        };
        Ok(graph.outputs.iter().map(output).collect::<Result<Vec<_>, _>>()?)
    });
    let results: Vec<_> = results.map_err(Error::InvalidModel)?;
    let named = results.into_iter().zip(&graph.outputs).map(|(result, &output)| Node {
        op: "Identity".to_owned(),
        opset,
        inputs: vec![Some(result)],
        outputs: vec![Some(output)],
        ..Node::default()
    });
    graph.nodes = written.nodes.into_iter().chain(named).collect();
    Ok(Some(format!("the layers became sparse operators, and the input {COORDINATES:?} was added")))
}

#[derive(Clone, Copy)]
struct Sites<'b> {
    rows: Expr<'b>,
    /// How far one voxel of the input may have spread along each axis.
    spread: [i64; 3],
}

type Made<'b> = (Expr<'b>, Option<Sites<'b>>);

struct Network<'b> {
    b: &'b Builder<'b>,
    batch: i64,
    voxels: Expr<'b>,
    made: FxHashMap<ValueId, Made<'b>>,
    /// For each geometry on each list of sites, the output's sites and the table.
    tables: Vec<(ValueId, Layer, Sites<'b>, Expr<'b>)>,
    /// By its `rulebook`, each layer that may be inverted, and its input's sites.
    layers: FxHashMap<String, (Layer, Sites<'b>)>,
}

impl<'b> Network<'b> {
    fn add(&mut self, node: &Node) -> Result<(), String> {
        let input = |at| {
            node.input(at)
                .and_then(|it| self.made.get(&it).copied())
                .ok_or("an input is made by no earlier node")
        };
        let ((first, sites), dims) = (input(0)?, || node.ints("dims").ok_or("it has no `dims`"));
        let made = match (node.op.as_str(), sites) {
            ("SparseConvolution", Some(sites)) => self.convolve(node, first, sites)?,
            ("ScatterDense", Some(sites)) => (self.scatter(node, first, sites)?, None),
            ("Relu", _) => (first.unary("Relu"), sites),
            ("Add" | "QuantAdd", _) => (first + input(1)?.0, sites),
            ("Reshape", None) => (first.reshape(self.b.ints(dims()?)), None),
            ("Transpose", None) => (first.transpose(dims()?), None),
            _ => return Err("no such node is known at this place in a .scn.onnx file".to_owned()),
        };
        if let Some(it) =
            node.attributes.iter().find(|it| !it.is_read() && !IDLE.contains(&&*it.name))
        {
            return Err(format!("its attribute `{}` is unknown", it.name));
        }
        self.made.extend(node.output(0).map(|it| (it, made)));
        Ok(())
    }

    fn call(
        &self,
        operator: &Operator,
        inputs: &[Expr<'b>],
        attributes: Vec<(&str, Value)>,
    ) -> Vec<Expr<'b>> {
        let attributes = attributes.iter().map(|(name, value)| Attribute::new(name, value));
        self.b.node(operator.node(inputs, attributes), operator.contract.outputs.len())
    }

    fn convolve(
        &mut self,
        node: &Node,
        features: Expr<'b>,
        sites: Sites<'b>,
    ) -> Result<Made<'b>, String> {
        let layer =
            Layer::read(node, self.batch, [SHAPE, "kernel_size", "output_padding", "transposed"])?;
        let key = node.text("rulebook").unwrap_or_default().to_owned();
        let (outputs, table) = if node.flag("inverse") {
            let (layer, outputs) =
                self.layers.get(&key).ok_or("no earlier layer has its `rulebook`")?;
            (
                *outputs,
                self.call(&sparse_table::OPERATOR, &[sites.rows, outputs.rows], layer.table(true))
                    [0],
            )
        } else {
            self.layers.entry(key).or_insert_with(|| (layer.clone(), sites));
            self.table(layer, sites)
        };
        let [weight, bias] = [1, 2].map(|at| node.input(at).map(|it| self.b.value(it)));
        let inputs = weight
            .and_then(|it| operands(features, table, it, bias))
            .filter(|_| node.int("groups").unwrap_or(1) == 1);
        let output = self.call(
            &sparse_conv::OPERATOR,
            &inputs.ok_or("it has groups, or no stored weight")?,
            Vec::new(),
        )[0];
        match node.text("activation").unwrap_or("None") {
            "None" => Ok((output, Some(outputs))),
            "ReLU" => Ok((output.unary("Relu"), Some(outputs))),
            "Sigmoid" => Ok((output.unary("Sigmoid"), Some(outputs))),
            other => Err(format!("the file does not say enough of its activation {other:?}")),
        }
    }

    fn table(&mut self, layer: Layer, sites: Sites<'b>) -> (Sites<'b>, Expr<'b>) {
        if let Some(it) = self.tables.iter().find(|it| it.0 == sites.rows.id && it.1 == layer) {
            return (it.2, it.3);
        }
        let mut outputs = sites;
        if !layer.is_submanifold {
            let spread = layer.spread(sites.spread);
            let inputs = [sites.rows, layer.room(self.voxels, spread)];
            outputs = Sites {
                rows: self.call(&sparse_sites::OPERATOR, &inputs, layer.sites())[0],
                spread,
            };
        }
        let table =
            self.call(&sparse_table::OPERATOR, &[sites.rows, outputs.rows], layer.table(false))[0];
        self.tables.push((sites.rows.id, layer, outputs, table));
        (outputs, table)
    }

    fn scatter(
        &self,
        node: &Node,
        features: Expr<'b>,
        sites: Sites<'b>,
    ) -> Result<Expr<'b>, String> {
        let shapes = node.ints(SHAPE).zip(node.ints("output_shape"));
        let (shape, output) = shapes
            .filter(|(shape, output)| shape.len() <= 3 && output.get(2..) == Some(shape))
            .ok_or("its `output_shape` is not a batch, channels and its `input_spatial_shape`")?;
        let (grid, names) = (
            [&[self.batch][..], &[1, 1, 1][shape.len()..], shape].concat(),
            create_voxel_grid::Settings::NAMES,
        );
        let attributes = vec![
            (names.grid_shape, grid[..].into()),
            (names.wrap_negative, 0.into()),
            (names.channels_first, 1.into()),
        ];
        let dense = self.call(&create_voxel_grid::OPERATOR, &[features, sites.rows], attributes)[0];
        Ok(dense.transpose(&[1, 0, 2, 3, 4]).reshape(self.b.ints(output)))
    }
}
