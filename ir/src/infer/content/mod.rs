//! Evaluates operators on small values: constants, and shapes with dynamic axes in them.
//!
//! Only what every runtime computes alike is evaluated. Anything else, such as an overflow, a
//! division by zero or a transcendental function, is left to run as the model says.

mod arithmetic;
mod array;
mod movement;

use array::Array;

use super::fact::MOST_SYMBOLIC;
use super::{Content, Dim, Fact, InferredNode, Scalar, shape};
use crate::graph::Tensor;

/// The contents of the output at `position`, whose type and shape are in `result`.
pub fn evaluate(node: &InferredNode, position: usize, result: &Fact) -> Option<Content> {
    let reads_only_shapes = matches!(node.standard_op(), "Shape" | "Size");
    if !reads_only_shapes && node.operands().all(|it| it.content.is_none()) {
        return None;
    }
    let (element, dims) = (result.element?, result.dims()?);
    Tensor::volume(&dims).filter(|&count| count <= Tensor::SMALL)?;
    let scalars = match node.standard_op() {
        "Shape" => {
            node.shape(0)?[shape::shape_range(node)?].iter().cloned().map(Scalar::Int).collect()
        }
        "Size" => vec![Scalar::Int(Dim::product(node.shape(0)?))],
        _ => movement::evaluate(node, position, &dims)
            .or_else(|| arithmetic::evaluate(node, element, &dims))?,
    };
    if let Some(numbers) = scalars.iter().map(Scalar::number).collect::<Option<Vec<_>>>() {
        return Tensor::new(element, &dims, numbers).map(Content::Computed);
    }
    let is_whole = Tensor::volume(&dims) == Some(scalars.len());
    let integers = scalars.into_iter().map(Scalar::into_int).collect::<Option<Vec<_>>>()?;
    (is_whole && integers.len() <= MOST_SYMBOLIC).then(|| Content::Symbolic(integers.into()))
}
