//! Operators that compute: elementwise ones, products and reductions.

use std::collections::HashMap;
use std::ops::Range;

use super::{Shape, as_length};
use crate::graph::Element;
use crate::infer::{Dim, InferredNode, axes_from_front};

pub fn broadcast(left: &[Dim], right: &[Dim]) -> Shape {
    let (long, short) = if left.len() >= right.len() { (left, right) } else { (right, left) };
    let (lead, rest) = long.split_at(long.len() - short.len());
    let aligned = rest.iter().zip(short).map(|(a, b)| broadcast_axis(a, b));
    lead.iter().cloned().map(Some).chain(aligned).collect()
}

fn broadcast_axis(a: &Dim, b: &Dim) -> Option<Dim> {
    match (a.known(), b.known()) {
        _ if a == b => Some(a.clone()),
        (Some(1), _) => Some(b.clone()),
        (_, Some(1)) => Some(a.clone()),
        (Some(_), Some(_)) => None,
        (Some(length), None) | (None, Some(length)) => Some(length.into()),
        (None, None) => Some(Dim::some_length()),
    }
}

/// The positions of the inputs that ONNX wants in one type, where exporters are known to mix them.
pub fn operands_of_one_type(node: &InferredNode) -> Range<usize> {
    match node.standard_op() {
        "Add" | "Concat" | "Div" | "Equal" | "Greater" | "GreaterOrEqual" | "Less"
        | "LessOrEqual" | "Max" | "Min" | "Mod" | "Mul" | "Range" | "Sub" | "Sum" => {
            0..node.inputs.len()
        }
        "Where" => 1..node.inputs.len(),
        _ => 0..0,
    }
}

/// The type of those inputs: the widest, if they are all index types or all floats.
pub fn common_element(node: &InferredNode) -> Option<Element> {
    let mut elements = operands_of_one_type(node).filter_map(|position| node.element(position));
    let first = elements.next()?;
    elements.try_fold(first, |a, b| {
        let are_alike = a == b || a.is_index() && b.is_index() || a.is_float() && b.is_float();
        are_alike.then(|| if a.bits() < b.bits() { b } else { a })
    })
}

pub fn elementwise(node: &InferredNode) -> Shape {
    node.operands().try_fold(Vec::new(), |shape, it| broadcast(&shape, it.shape.as_ref()?))
}

pub fn matmul(node: &InferredNode) -> Shape {
    let (left, right) = (node.shape(0)?, node.shape(1)?);
    let (left_batch, rows) = match left {
        [batch @ .., rows, _] => (batch, Some(rows)),
        _ => (&[][..], None),
    };
    let (right_batch, columns) = match right {
        [batch @ .., _, columns] => (batch, Some(columns)),
        _ => (&[][..], None),
    };
    let mut shape = broadcast(left_batch, right_batch)?;
    shape.extend(rows.into_iter().chain(columns).cloned());
    Some(shape)
}

pub fn gemm(node: &InferredNode) -> Shape {
    // From opset 29 the inputs need not be matrices.
    if node.opset >= 29 && (node.rank(0), node.rank(1)) != (Some(2), Some(2)) {
        return None;
    }
    let length = |input, axis: bool| {
        let dim = node.shape(input).and_then(|shape| shape.get(usize::from(axis)));
        dim.cloned().unwrap_or_else(Dim::some_length)
    };
    Some(vec![length(0, node.flag("transA")), length(1, !node.flag("transB"))])
}

pub fn attention(node: &InferredNode) -> Shape {
    let ((_, leading), width) = (node.shape(0)?.split_last()?, node.shape(2)?.last()?);
    let width = match leading.len() {
        2 => &width.divide_length(node.int("kv_num_heads")?) * &node.int("q_num_heads")?.into(),
        _ => width.clone(),
    };
    Some([leading, &[width]].concat())
}

pub fn einsum(node: &InferredNode) -> Shape {
    let equation = node.text("equation")?.replace(' ', "");
    let (terms, result) = equation.split_once("->")?;
    let (mut lengths, mut batch) = (HashMap::new(), Vec::new());
    for (position, term) in terms.split(',').enumerate() {
        let (before, after) = term.split_once("...").unwrap_or((term, ""));
        let (head, rest) = node.shape(position)?.split_at_checked(before.len())?;
        let (middle, tail) = rest.split_at(rest.len().checked_sub(after.len())?);
        batch = broadcast(&batch, middle)?;
        for (letter, dim) in before.bytes().chain(after.bytes()).zip(head.iter().chain(tail)) {
            let length = lengths.entry(letter).or_insert(Dim::from(1));
            *length = broadcast_axis(length, dim)?;
        }
    }
    let dims =
        |letters: &str| letters.bytes().map(|it| lengths.get(&it).cloned()).collect::<Shape>();
    match result.split_once("...") {
        Some((before, after)) => Some([dims(before)?, batch, dims(after)?].concat()),
        None => dims(result),
    }
}

pub fn reduced_axes(node: &InferredNode) -> Option<Vec<usize>> {
    let (axes, rank) = (node.list("axes", 1).or([])?, node.rank(0)?);
    if axes.is_empty() && !node.flag("noop_with_empty_axes") {
        return Some((0..rank).collect());
    }
    axes_from_front(&axes, rank)
}

pub fn reduce(node: &InferredNode) -> Shape {
    collapse(node, &reduced_axes(node)?)
}

pub fn arg_extreme(node: &InferredNode) -> Shape {
    collapse(node, &[node.axis(0)?])
}

fn collapse(node: &InferredNode, axes: &[usize]) -> Shape {
    let collapsed = (node.int("keepdims") != Some(0)).then_some(Dim::from(1));
    let length = |(axis, dim): (usize, &Dim)| {
        if axes.contains(&axis) { collapsed.clone() } else { Some(dim.clone()) }
    };
    Some(node.shape(0)?.iter().enumerate().filter_map(length).collect())
}

pub fn range(node: &InferredNode) -> Shape {
    let count = || {
        let operand = |position| node.operand(position)?.integers()?.pop();
        let (start, limit, delta) = (operand(0)?, operand(1)?, operand(2)?.known()?);
        let span = if delta > 0 { &limit - &start } else { &start - &limit };
        match span.known() {
            Some(span) if delta != 0 => {
                Some((span.max(0).unsigned_abs().div_ceil(delta.unsigned_abs()) as i64).into())
            }
            _ => (delta.unsigned_abs() == 1).then(|| as_length(&span)),
        }
    };
    Some(vec![count().unwrap_or_else(Dim::some_length)])
}
