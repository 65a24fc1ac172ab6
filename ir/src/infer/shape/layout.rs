//! Operators that arrange elements without looking at them.

use std::ops::Range;

use super::{Shape, as_length, broadcast, unknown_shape, with_axis};
use crate::infer::{Dim, InferredNode, List, axes_from_front};

/// The axes whose lengths a Shape node gives.
pub fn shape_range(node: &InferredNode) -> Option<Range<usize>> {
    let rank = node.rank(0)? as i64;
    let bound = |name, default| {
        let bound = node.int(name).unwrap_or(default);
        (if bound < 0 { bound + rank } else { bound }).clamp(0, rank) as usize
    };
    let start = bound("start", 0);
    Some(start..bound("end", rank).max(start))
}

/// The shape that the input at `position` holds.
pub fn given_shape(node: &InferredNode, position: usize) -> Shape {
    Some(node.operand(position)?.integers()?.iter().map(as_length).collect())
}

pub fn reshape(node: &InferredNode) -> Shape {
    let (input, requested) = (node.shape(0), node.operand(1)?.integers()?);
    let length = |(axis, dim): (usize, &Dim)| match dim.known() {
        Some(-1) => 1.into(),
        Some(0) if !node.flag("allowzero") => {
            input.and_then(|shape| shape.get(axis).cloned()).unwrap_or_else(Dim::some_length)
        }
        _ => as_length(dim),
    };
    let mut shape: Vec<_> = requested.iter().enumerate().map(length).collect();
    if let Some(axis) = requested.iter().position(|dim| dim.is(-1)) {
        let rest =
            input.and_then(|input| Dim::product(input).divide_exactly(&Dim::product(&shape)));
        shape[axis] = rest.unwrap_or_else(Dim::some_length);
    }
    Some(shape)
}

pub fn flatten(node: &InferredNode) -> Shape {
    let Some(input) = node.shape(0) else { return Some(unknown_shape(2)) };
    let axis = node.int("axis").unwrap_or(1);
    let axis = if axis < 0 { axis + input.len() as i64 } else { axis };
    let (outer, inner) = input.split_at_checked(axis.try_into().ok()?)?;
    Some(vec![Dim::product(outer), Dim::product(inner)])
}

pub fn squeeze(node: &InferredNode) -> Shape {
    let input = node.shape(0)?;
    if node.list("axes", 1) == List::Omitted {
        return Some(
            node.operand(0)?.dims()?.into_iter().filter(|&it| it != 1).map(Dim::from).collect(),
        );
    }
    // Runtimes disagree about an empty list.
    let axes = node.list("axes", 1).known().filter(|axes| !axes.is_empty())?;
    let axes = axes_from_front(&axes, input.len())?;
    Some(
        (0..input.len())
            .filter(|axis| !axes.contains(axis))
            .map(|axis| input[axis].clone())
            .collect(),
    )
}

pub fn unsqueeze(node: &InferredNode) -> Shape {
    let (mut shape, axes) = (node.shape(0)?.to_vec(), node.list("axes", 1).known()?);
    let mut axes = axes_from_front(&axes, shape.len() + axes.len())?;
    axes.sort_unstable();
    axes.into_iter().for_each(|axis| shape.insert(axis, 1.into()));
    Some(shape)
}

/// For each output axis of a Transpose, the input axis that it is.
pub fn permutation(node: &InferredNode) -> Option<Vec<usize>> {
    let rank = node.rank(0)?;
    let given = |perm| axes_from_front(perm, rank).filter(|axes| axes.len() == rank);
    node.ints("perm").map_or(Some((0..rank).rev().collect()), given)
}

pub fn transpose(node: &InferredNode) -> Shape {
    let Some(input) = node.shape(0) else { return Some(unknown_shape(node.ints("perm")?.len())) };
    Some(permutation(node)?.into_iter().map(|axis| input[axis].clone()).collect())
}

pub fn concat(node: &InferredNode) -> Shape {
    let (axis, mut shape) = (node.axis(0)?, node.shape(0)?.to_vec());
    for part in node.operands().skip(1) {
        let part =
            part.shape.as_deref().map_or_else(|| unknown_shape(shape.len()), <[Dim]>::to_vec);
        if part.len() != shape.len() {
            return None;
        }
        for (position, (joined, length)) in shape.iter_mut().zip(part).enumerate() {
            if position == axis {
                *joined = &*joined + &length;
            } else if joined.known().is_none() && length.known().is_some() {
                *joined = length;
            }
        }
    }
    Some(shape)
}

pub fn expand(node: &InferredNode) -> Shape {
    broadcast(node.shape(0)?, &given_shape(node, 1)?)
}

pub fn tile(node: &InferredNode) -> Shape {
    match (node.shape(0), given_shape(node, 1)) {
        (Some(input), Some(repeats)) if input.len() == repeats.len() => {
            Some(input.iter().zip(&repeats).map(|(length, times)| length * times).collect())
        }
        (Some(like), None) => Some(unknown_shape(like.len())),
        (None, Some(like)) => Some(unknown_shape(like.len())),
        _ => None,
    }
}

pub fn pad(node: &InferredNode) -> Shape {
    let rank = node.rank(0)?;
    let padded = || {
        let pads = match node.ints("pads") {
            Some(pads) => pads.iter().map(|&pad| pad.into()).collect(),
            None => node.operand(1)?.integers()?,
        };
        let axes = axes_from_front(&node.list("axes", 3).or(0..rank as i64)?, rank)?;
        let mut shape = node.shape(0)?.to_vec();
        for (position, &axis) in axes.iter().enumerate() {
            shape[axis] =
                &(&shape[axis] + pads.get(position)?) + pads.get(axes.len() + position)?;
        }
        Some(shape)
    };
    Some(padded().unwrap_or_else(|| unknown_shape(rank)))
}

/// The length of each part of a Split.
pub fn split_lengths(node: &InferredNode) -> Option<Vec<Dim>> {
    let (whole, parts) = (&node.shape(0)?[node.axis(0)?], node.outputs.len() as i64);
    let lengths = match (node.ints("split"), node.operand(1), whole.known()) {
        (Some(lengths), ..) => lengths.iter().map(|&length| length.into()).collect(),
        (None, Some(_), _) => given_shape(node, 1)?,
        (None, None, Some(whole)) => {
            let most = whole.checked_add(parts - 1)?.checked_div(parts)?;
            (0..parts).map(|part| (whole - part * most).clamp(0, most).into()).collect()
        }
        (None, None, None) => vec![whole.divide_exactly(&parts.into())?; node.outputs.len()],
    };
    (lengths.len() == node.outputs.len()).then_some(lengths)
}

pub fn split(node: &InferredNode) -> Vec<Shape> {
    let lengths = split_lengths(node).unwrap_or_else(|| unknown_shape(node.outputs.len()));
    lengths.into_iter().map(|length| with_axis(node, node.axis(0)?, |_| length)).collect()
}
