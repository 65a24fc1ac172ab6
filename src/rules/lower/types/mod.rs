//! Element types that TensorRT does not compute with.

mod bits;
mod integer_math;
mod mixed;
mod narrow;
mod range;
mod stand_in;
mod unsigned;

use trtmend_ir::builder::{Builder, Expr};

use crate::engine::Rule;

pub static RULES: &[&Rule] = &[&mixed::RULE, &bits::RULE, &narrow::RULE, &integer_math::RULE];

/// The node again, on `convert` of each of its inputs.
fn with_inputs<'b>(
    b: &'b Builder,
    count: usize,
    convert: impl Fn(usize, Expr<'b>) -> Expr<'b>,
) -> Vec<Option<Expr<'b>>> {
    let inputs: Vec<_> =
        (0..count).map(|position| Some(convert(position, b.input(position)?).id)).collect();
    b.edited(|node| node.inputs = inputs).into_iter().map(|output| Some(b.value(output?))).collect()
}
