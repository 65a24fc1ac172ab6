//! Makes a failing part fit to be passed on.

use std::cmp::Reverse;

use fastrand::Rng;
use trtmend_ir::error::Result;
use trtmend_ir::graph::{AttributeValue, Element, Graph, Number, Tensor, ValueId};

use super::builder::Builder;
use super::part::Cutter;
use super::profile::Job;
use super::search::Stuck;

/// If the failure needs some of the weights, so many of the largest are replaced one by one.
const MOST_TRIED: usize = 16;

/// Longer lists of integers are tables or quantized biases, and not axes or sizes.
const MOST_SETTINGS: usize = 16;

/// The part with random weights, and the names of those that had to stay as they are.
pub fn anonymous(stuck: &Stuck, builder: &mut Builder) -> Result<(Job, Vec<String>)> {
    // Cutting leaves the model's own documentation and metadata behind.
    let cutter = Cutter::new(&stuck.part);
    let mut part = cutter.cut(&(0..cutter.nodes.len()).collect()).unwrap_or(stuck.part.clone());
    // PyTorch documents each node with a stack trace.
    part.model.graph.walk_mut(&mut |node| node.extras = None);

    let mut weights = Vec::new();
    for_each_constant(&mut part.model.graph, &mut |value, tensor| {
        weights.extend(is_weight(tensor).then(|| (value, tensor.byte_size())));
    });
    weights.sort_by_key(|(_, size)| Reverse(*size));
    let mut kept: Vec<_> = weights.into_iter().map(|(value, _)| value).collect();
    let singles = kept.iter().take(if kept.len() > 1 { MOST_TRIED } else { 0 }).map(|&it| vec![it]);
    for replaced in [kept.clone()].into_iter().chain(singles).collect::<Vec<_>>() {
        if kept.is_empty() {
            break;
        }
        let (mut other, mut random) = (part.clone(), Rng::with_seed(kept.len() as u64));
        for_each_constant(&mut other.model.graph, &mut |value, tensor| {
            if replaced.contains(&value) {
                *tensor = random_like(tensor, &mut random);
            }
        });
        if builder.reproduces(&other, &stuck.failure)? {
            part = other;
            kept.retain(|value| !replaced.contains(value));
        }
    }
    let names = kept.into_iter().map(|value| part.model.values[value].name.clone()).collect();
    Ok((part, names))
}

fn for_each_constant(graph: &mut Graph, visit: &mut impl FnMut(ValueId, &mut Tensor)) {
    graph.initializers.iter_mut().for_each(|(value, tensor)| visit(*value, tensor));
    for node in &mut graph.nodes {
        node.subgraphs_mut().for_each(|subgraph| for_each_constant(subgraph, visit));
        let Some(value) = node.output(0).filter(|_| node.standard_op() == "Constant") else {
            continue;
        };
        for attribute in &mut node.attributes {
            if let AttributeValue::Floats(list) = &attribute.value {
                attribute.value = Tensor::float32(&[list.len() as i64], list).into();
                "value".clone_into(&mut attribute.name);
            }
            if let AttributeValue::Tensor(tensor) = &mut attribute.value {
                visit(value, tensor);
            }
        }
    }
}

/// Zeros tell nothing, and a zero point must stay one.
fn is_weight(tensor: &Tensor) -> bool {
    let is_zero = tensor.bytes.as_ref().is_some_and(|bytes| bytes.iter().all(|&it| it == 0));
    let is_setting = (tensor.element.is_index() || tensor.element == Element::Bool)
        && Tensor::volume(&tensor.dims) <= Some(MOST_SETTINGS);
    tensor.byte_size().is_some() && !is_zero && !is_setting
}

/// Floats lie between 0 and 1, so they serve as scales too. Integers are 0 or 1, as indices may be.
fn random_like(tensor: &Tensor, random: &mut Rng) -> Tensor {
    let Tensor { element, dims, .. } = tensor;
    let number = |_| match element.is_float() {
        true => Number::Float(0.01 + random.f64() * 0.99),
        false => Number::Int(random.i64(0..2)),
    };
    let numbers = (0..Tensor::volume(dims).unwrap_or(0)).map(number);
    Tensor::new(*element, dims, numbers).unwrap_or_else(|| {
        // In bfloat16 and in the types of 8 bits or less, these bytes are finite and positive.
        let bytes: Vec<_> =
            (0..tensor.byte_size().unwrap_or(0)).map(|_| random.u8(0x31..0x38)).collect();
        Tensor { bytes: Some(bytes.into()), extras: None, ..tensor.clone() }
    })
}
