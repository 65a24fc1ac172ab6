//! The types of a node's inputs must fit the operator, and each other.

use std::ops::Range;

use super::is_judged;
use crate::graph::Element;
use crate::infer::InferredNode;

/// Why the node cannot run on inputs of these types. The mixtures that exporters are known for,
/// which are those of `operands_of_one_type`, are a restriction instead.
pub fn type_conflict(node: &InferredNode) -> Option<String> {
    let op = Some(node.standard_op()).filter(|_| is_judged(node))?;
    let elements =
        |positions: Range<usize>| positions.filter_map(|it| Some((it, node.element(it)?)));
    let alike = match op {
        "BitShift"
        | "BitwiseAnd"
        | "BitwiseOr"
        | "BitwiseXor"
        | "Clip"
        | "Conv"
        | "ConvTranspose"
        | "Einsum"
        | "Gemm"
        | "InstanceNormalization"
        | "LayerNormalization"
        | "MatMul"
        | "Mean"
        | "PRelu" => 0..node.inputs.len(),
        "GRU" | "LSTM" | "RNN" => 0..4,
        _ => 0..0,
    };
    let updates = matches!(op, "Scatter" | "ScatterElements" | "ScatterND").then_some([0..1, 2..3]);
    let mut alike = elements(alike).chain(updates.into_iter().flatten().flat_map(elements));
    if let Some((_, first)) = alike.next()
        && let Some((_, other)) = alike.find(|it| it.1 != first)
    {
        return Some(format!("its inputs must have one type, but are {first} and {other}"));
    }

    let is_bool: fn(Element) -> bool = |element| element == Element::Bool;
    let (positions, is_fit, wanted): (_, fn(Element) -> bool, _) = match op {
        "And" | "Not" | "Or" | "Xor" => (0..2, is_bool, "bool"),
        "If" | "Where" => (0..1, is_bool, "bool"),
        "Compress" => (1..2, is_bool, "bool"),
        "Expand" | "Gather" | "GatherElements" | "GatherND" | "Reshape" | "Scatter"
        | "ScatterElements" | "ScatterND" | "Tile" => (1..2, |it| it.is_index(), "int32 or int64"),
        "Slice" => (1..5, |it| it.is_index(), "int32 or int64"),
        _ => return None,
    };
    let (position, element) = elements(positions).find(|it| !is_fit(it.1))?;
    Some(format!("input {position} is {element}, but must be {wanted}"))
}
