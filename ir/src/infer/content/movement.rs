//! Operators whose every output element is one of their input elements.

use super::Array;
use crate::infer::{Cut, Fact, InferredNode, Scalar, axis_from_front, shape};

pub fn evaluate(node: &InferredNode, output: usize, dims: &[i64]) -> Option<Vec<Scalar>> {
    let operand = |position| Array::of(node.operand(position)?);
    match node.standard_op() {
        op if shape::RESHAPES.contains(&op) => node.operand(0)?.scalars(),
        "ConstantOfShape" => {
            let value = Fact::stored(&node.filler()).scalars()?.pop()?;
            Array::generate(dims, |_| Some(value.clone()))
        }
        "Expand" => {
            let input = operand(0)?;
            Array::generate(dims, |position| input.broadcast_at(position))
        }
        "Tile" => pick(&operand(0)?, dims, |position, input_dims| {
            position.iter_mut().zip(input_dims).for_each(|(index, length)| *index %= length);
            Some(())
        }),
        "Transpose" => {
            let permutation = shape::permutation(node)?;
            pick(&operand(0)?, dims, |position, _| {
                permutation
                    .iter()
                    .zip(position.clone())
                    .for_each(|(&axis, index)| position[axis] = index);
                Some(())
            })
        }
        "Slice" => {
            let (input, cuts) = (operand(0)?, Cut::all(node)?);
            let run = |cut: &Cut| Some((cut.axis, cut.run(input.dims[cut.axis])?));
            let runs = cuts.iter().map(run).collect::<Option<Vec<_>>>()?;
            pick(&input, dims, |position, _| {
                runs.iter().for_each(|(axis, run)| {
                    position[*axis] = run.first + position[*axis] * run.step
                });
                Some(())
            })
        }
        "Split" => {
            let (axis, lengths) = (node.axis(0)?, shape::split_lengths(node)?);
            let start =
                lengths[..output].iter().try_fold(0i64, |sum, it| sum.checked_add(it.known()?))?;
            pick(&operand(0)?, dims, |position, _| {
                position[axis] = position[axis].checked_add(start)?;
                Some(())
            })
        }
        "Gather" => {
            let (axis, indices) = (node.axis(0)?, operand(1)?);
            pick(&operand(0)?, dims, |position, input_dims| {
                let index_axes = axis..axis + indices.dims.len();
                let index = indices.at(&position[index_axes.clone()])?.into_int()?.known()?;
                position
                    .splice(index_axes, [if index < 0 { index + input_dims[axis] } else { index }]);
                Some(())
            })
        }
        "Concat" => concat(node, dims),
        "OneHot" => one_hot(node, dims),
        _ => None,
    }
}

/// Takes each output element from `input`; `to_source` turns its position into the one there.
fn pick(
    input: &Array,
    dims: &[i64],
    to_source: impl Fn(&mut Vec<i64>, &[i64]) -> Option<()>,
) -> Option<Vec<Scalar>> {
    Array::generate(dims, |position| {
        to_source(position, &input.dims)?;
        input.at(position)
    })
}

fn concat(node: &InferredNode, dims: &[i64]) -> Option<Vec<Scalar>> {
    let (axis, parts) =
        (node.axis(0)?, node.operands().map(Array::of).collect::<Option<Vec<_>>>()?);
    Array::generate(dims, |position| {
        for part in &parts {
            if position[axis] < part.dims[axis] {
                return part.at(position);
            }
            position[axis] -= part.dims[axis];
        }
        None
    })
}

/// TensorFlow's converters spell the counts of a repeat this way.
fn one_hot(node: &InferredNode, dims: &[i64]) -> Option<Vec<Scalar>> {
    let (indices, off_on) = (Array::of(node.operand(0)?)?, Array::of(node.operand(2)?)?);
    let axis = axis_from_front(node.int("axis").unwrap_or(-1), dims.len())?;
    Array::generate(dims, |position| {
        let class = position.remove(axis);
        // What a negative index means depends on the opset.
        let index = indices.at(position)?.into_int()?.known().filter(|&index| index >= 0)?;
        off_on.at(&[(index == class).into()])
    })
}
