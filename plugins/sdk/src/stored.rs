//! A fallback as ONNX, which is how it gets from its author's crate into the `trtmend` command.

use std::ops::RangeInclusive;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};
use trtmend_contract::{Contract, Kind};
use trtmend_ir::builder::{Builder, Expr, Written};
use trtmend_ir::error::{Error, contain};
use trtmend_ir::graph::{Element, Function, Graph, Model, Node, Values};
use trtmend_ir::infer::{Dim, Fact, Facts, NEWEST_OPSET};
use trtmend_ir::onnx;
use trtmend_ir::target::is_standard_operator;

use crate::operands::{Fallback, Operands, distinct};

/// An inlined fallback needs Range, and keeps to what TensorRT 7 imports.
pub(crate) const OLDEST_INLINED_OPSET: i64 = 11;

/// The first IR version that has functions.
const IR_VERSION: i64 = 8;

/// A fallback for some opsets, as a catalog file has it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Encoded {
    opsets: RangeInclusive<i64>,
    /// In base64, a model with one function, which takes the inputs and then the attributes.
    onnx: String,
}

/// A fallback that was read from a file.
#[derive(Debug)]
pub(crate) struct Stored {
    /// Decoded for each use, since a model cannot be shared between threads.
    pub encoded: Vec<Encoded>,
}

/// Writes the formula at every opset. Those where it comes out the same share an entry.
pub(crate) fn encode(
    contract: &'static Contract,
    formula: Fallback,
) -> Result<Vec<Encoded>, String> {
    let mut entries: Vec<Encoded> = Vec::new();
    let text = |written_at, marked_as| {
        let bytes = contain(|| {
            record(contract, formula, written_at, marked_as).map(onnx::to_bytes).transpose()
        });
        let bytes = bytes.map_err(|error| match error {
            Error::Internal(panic) => format!("its fallback panics: {panic}"),
            other => format!("its fallback cannot be written: {other}"),
        });
        Ok::<_, String>(bytes?.map(|it| BASE64_STANDARD.encode(it)))
    };
    for opset in OLDEST_INLINED_OPSET..=NEWEST_OPSET {
        match entries.last_mut() {
            Some(last) if text(opset, *last.opsets.start())?.as_ref() == Some(&last.onnx) => {
                last.opsets = *last.opsets.start()..=opset
            }
            _ => entries
                .extend(text(opset, opset)?.map(|onnx| Encoded { opsets: opset..=opset, onnx })),
        }
    }
    Ok(entries)
}

/// `None` if the formula needs a newer opset than it is `written_at`.
fn record(
    contract: &'static Contract,
    formula: Fallback,
    written_at: i64,
    marked_as: i64,
) -> Option<Model> {
    let (mut values, mut facts) = (Values::default(), Facts::default());
    let mut inputs: Vec<_> =
        contract.inputs.iter().map(|it| values.add(it.name.to_owned())).collect();
    for attribute in contract.attributes {
        let (element, shape) = match attribute.kind {
            Kind::Choice(_) | Kind::Int(_) => (Element::Int64, vec![]),
            Kind::Float(_) => (Element::Float, vec![]),
            Kind::Ints { .. } => (Element::Int64, vec![Dim::some_length()]),
            Kind::Floats { .. } => (Element::Float, vec![Dim::some_length()]),
        };
        let value = values.add(attribute.name.to_owned());
        facts.set(value, Fact::new(Some(element), Some(shape)));
        inputs.push(value);
    }
    let anchor = Node { name: contract.name.to_owned(), ..Node::default() };
    let (outputs, Written { nodes, opset }) =
        Builder::run(&mut values, &mut facts, written_at, &anchor, |b| {
            let all: Vec<_> = inputs.iter().map(|&input| b.value(input)).collect();
            let (inputs, attributes) = all.split_at(contract.inputs.len());
            let call = Operands { contract, inputs: inputs.into(), attributes: attributes.into() };
            distinct(formula(b, &call), &all)
        });
    let mut body = Graph { inputs, outputs, nodes, ..Graph::default() };
    body.remove_dead_code(&values, &mut |_| {});
    let function = Function {
        domain: contract.namespace.to_owned(),
        name: contract.name.to_owned(),
        opsets: [(String::new(), marked_as)].into(),
        body,
        ..Function::default()
    };
    (opset == written_at).then(|| Model {
        ir_version: IR_VERSION,
        opsets: function.opsets.clone(),
        possible_opsets: None,
        graph: Graph::default(),
        functions: vec![function],
        values,
        extras: Default::default(),
    })
}

impl Stored {
    pub fn new(contract: &Contract, encoded: Vec<Encoded>) -> Result<Self, String> {
        let follows =
            |pair: &[Encoded]| pair[0].opsets.end().checked_add(1) == Some(*pair[1].opsets.start());
        let is_sound = |it: &Encoded| {
            !it.opsets.is_empty()
                && (OLDEST_INLINED_OPSET..=NEWEST_OPSET).contains(it.opsets.start())
        };
        if encoded.is_empty() || !encoded.iter().all(is_sound) || !encoded.windows(2).all(follows) {
            return Err(format!(
                "its fallback needs ranges of opsets that follow each other, and start from \
                 {OLDEST_INLINED_OPSET} to {NEWEST_OPSET}"
            ));
        }
        for entry in &encoded {
            let opset = entry.opsets.start();
            entry
                .decode(contract)
                .map_err(|cause| format!("its fallback for opset {opset} {cause}"))?;
        }
        Ok(Self { encoded })
    }

    pub fn opsets(&self) -> RangeInclusive<i64> {
        *self.encoded[0].opsets.start()..=*self.encoded[self.encoded.len() - 1].opsets.end()
    }

    /// The builder's opset must be one of [`Self::opsets`].
    pub fn write<'b>(&self, b: &'b Builder, call: &Operands<'b>) -> Vec<Expr<'b>> {
        let entry = self.encoded.iter().find(|it| it.opsets.contains(&b.opset()));
        let model = entry.expect("the opset was checked").decode(call.contract);
        let model = model.expect("it was decoded when its file was read");
        let body = b.adopt(&model.functions[0].body, &model.values);
        b.inline(&body, &[&call.inputs[..], &call.attributes].concat())
    }
}

impl Encoded {
    fn decode(&self, contract: &Contract) -> Result<Model, String> {
        let bytes =
            BASE64_STANDARD.decode(&self.onnx).map_err(|it| format!("is not base64: {it}"))?;
        let model = contain(|| onnx::from_bytes(bytes.into()));
        let model = model.map_err(|error| format!("cannot be read: {error}"))?;
        let [Function { body, opsets, .. }] = &model.functions[..] else {
            return Err("is not a model with one function".to_owned());
        };
        if opsets.get("") != Some(self.opsets.start()) {
            return Err("is written for another opset".to_owned());
        }
        let operands = contract.inputs.len() + contract.attributes.len();
        if (body.inputs.len(), body.outputs.len()) != (operands, contract.outputs.len()) {
            return Err(
                "does not have the inputs, attributes and outputs of the contract".to_owned()
            );
        }
        let is_odd = |it: &&Node| !is_standard_operator(it.standard_op()) || it.has_references();
        match model.nodes().into_iter().find(is_odd) {
            Some(node) => Err(format!(
                "has a {}, but must be standard operators that refer to no attribute",
                node.qualified_op()
            )),
            None => Ok(model),
        }
    }
}
