//! What each operator does to rounded values, and what a product costs.

use std::collections::BTreeMap;

use trtmend_ir::infer::{Dim, InferredNode, RESHAPES, reduced_axes};
use trtmend_operators::{NAMESPACE, correlation, leaky_correlation, sparse_conv};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// Tensor cores multiply narrow factors, and add in float32.
    Product,
    /// Its results are some of its inputs' elements, so it loses nothing more.
    Selection,
    /// It rounds once, and its results are not much larger than its inputs.
    Arithmetic,
    /// Powers, normalizations, long sums, and all that is not known.
    Delicate,
}

/// Sums and softmaxes of more terms stay float32. Attention's are seldom longer.
const MOST_SUMMED: f64 = 64.0;
const MOST_IN_A_SOFTMAX: f64 = 4096.0;

pub fn kind_of(node: &InferredNode) -> Kind {
    let is_constant = |position| node.operand(position).is_some_and(|it| it.constant().is_some());
    let is_short = |most: f64, axes: Option<Vec<usize>>| {
        let lengths = |axes: Vec<usize>| {
            axes.iter().map(|&it| Some(node.shape(0)?.get(it)?.stated_range().1 as f64)).product()
        };
        axes.and_then(lengths).is_some_and(|count: f64| count <= most)
    };
    match node.standard_op() {
        _ if terms_of_product(node).is_some() => Kind::Product,
        "Abs" | "Clip" | "Concat" | "DepthToSpace" | "Expand" | "Gather" | "GatherElements"
        | "GatherND" | "GlobalMaxPool" | "Identity" | "Max" | "MaxPool" | "Min" | "Neg" | "Pad"
        | "ReduceMax" | "ReduceMin" | "Relu" | "Slice" | "SpaceToDepth" | "Split" | "Tile"
        | "Transpose" | "Where" => Kind::Selection,
        "ScatterElements" | "ScatterND" if node.reduction().is_none() => Kind::Selection,
        op if RESHAPES.contains(&op) => Kind::Selection,
        "Add" | "BatchNormalization" | "Elu" | "Erf" | "Gelu" | "HardSigmoid" | "HardSwish"
        | "LeakyRelu" | "PRelu" | "Resize" | "Selu" | "Sigmoid" | "Sub" | "Sum" | "Tanh" => {
            Kind::Arithmetic
        }
        "Mul" if node.input(0) != node.input(1) => Kind::Arithmetic,
        "Div" if is_constant(1) => Kind::Arithmetic,
        "AveragePool"
            if node.ints("kernel_shape").is_some_and(|it| {
                it.iter().map(|&it| it as f64).product::<f64>() <= MOST_SUMMED
            }) =>
        {
            Kind::Arithmetic
        }
        "ReduceMean" | "ReduceSum" if is_short(MOST_SUMMED, reduced_axes(node)) => Kind::Arithmetic,
        "Softmax"
            if node.opset >= 13
                && is_short(MOST_IN_A_SOFTMAX, node.axis(-1).map(|it| vec![it])) =>
        {
            Kind::Arithmetic
        }
        _ => Kind::Delicate,
    }
}

/// An unbounded length counts as 1.
pub fn size_of(length: &Dim) -> f64 {
    match length.stated_range() {
        (_, most) if most < i64::from(i32::MAX) => most as f64,
        (least, _) => least.max(1) as f64,
    }
}

/// For a product: how many terms each of its sums has. Its cost is that for each element of its result.
pub fn terms_of_product(node: &InferredNode) -> Option<f64> {
    let lengths =
        |position| node.shape(position).unwrap_or_default().iter().map(size_of).collect::<Vec<_>>();
    let after_first = |position| lengths(position).iter().skip(1).product::<f64>();
    let from_back =
        |position, back: usize| lengths(position).iter().rev().nth(back).copied().unwrap_or(1.0);
    let is_ours = |name| node.domain == NAMESPACE && node.op == name;
    Some(match node.standard_op() {
        "Conv" => after_first(1),
        "ConvTranspose" => {
            let strides: f64 = node
                .ints("strides")
                .unwrap_or_default()
                .iter()
                .map(|&it| it.max(1) as f64)
                .product();
            let taps: f64 = lengths(1).iter().skip(2).product();
            lengths(1).first().unwrap_or(&1.0) / node.int("group").unwrap_or(1).max(1) as f64 * taps
                / strides
        }
        "MatMul" => from_back(0, 0),
        "Gemm" => from_back(0, node.flag("transA").into()),
        "Attention" => 2.0 * from_back(1, 1),
        "GRU" | "LSTM" | "RNN" => (after_first(1) + after_first(2)) / from_back(2, 0).max(1.0),
        "Einsum" if node.inputs.len() > 1 => {
            let (inputs, output) = node.text("equation")?.split_once("->")?;
            let letters = inputs.split(',').enumerate().flat_map(|(position, term)| {
                let (front, back) = term.trim().split_once("...").unwrap_or((term.trim(), ""));
                let from_end = back.chars().rev().zip(lengths(position).into_iter().rev());
                front.chars().zip(lengths(position)).chain(from_end)
            });
            letters
                .filter(|it| !output.contains(it.0))
                .collect::<BTreeMap<_, _>>()
                .values()
                .product()
        }
        _ if is_ours(sparse_conv::OPERATOR.contract.name) => after_first(2),
        _ if is_ours(correlation::OPERATOR.contract.name) => from_back(0, 2),
        _ if is_ours(leaky_correlation::OPERATOR.contract.name) => from_back(0, 2),
        _ => return None,
    })
}
