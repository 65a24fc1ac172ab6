//! Masks as a model has them, bool or omitted, and as a plugin needs them: all there, and int32.

use trtmend_ir::builder::{Builder, Expr};
use trtmend_ir::graph::Element::{Bool, Int32};
use trtmend_ops::{Operator, OutputElement};

/// The bool mask that keeps every row of `rows`.
pub fn keep_all<'b>(b: &'b Builder, rows: Expr<'b>) -> Expr<'b> {
    let shape = rows.shape().part(0, 0, -1);
    b.scalar(1).cast(Int32).expand(shape).cast(Bool)
}

/// The inputs with the trailing masks that they lack.
pub(super) fn complete<'b>(
    b: &'b Builder,
    operator: &Operator,
    inputs: &[Expr<'b>],
) -> Result<Vec<Expr<'b>>, String> {
    operator.check_input_count(inputs.len()).map_err(|error| error.to_string())?;
    let omitted = (inputs.len()..operator.inputs.len())
        .map(|position| keep_all(b, inputs[position - operator.required_inputs()]));
    Ok(inputs.iter().copied().chain(omitted).collect())
}

/// A mask of unknown type is taken as bool, which is what exporters write.
pub(super) fn for_plugin<'b>(operator: &Operator, inputs: &[Expr<'b>]) -> Vec<Expr<'b>> {
    let pass = |(declared, &input): (&trtmend_ops::Input, &Expr<'b>)| {
        if declared.is_mask() && input.may_be(Bool) { input.cast(Int32) } else { input }
    };
    operator.inputs.iter().zip(inputs).map(pass).collect()
}

/// The plugin's outputs in the types that follow from the model's own `inputs`.
pub(super) fn from_plugin<'b>(
    operator: &Operator,
    inputs: &[Expr<'b>],
    outputs: Vec<Expr<'b>>,
) -> Vec<Expr<'b>> {
    let restore = |(declared, output): (&trtmend_ops::Output, Expr<'b>)| match declared.element {
        OutputElement::LikeInput(position)
            if operator.inputs[position].is_mask() && inputs[position].may_be(Bool) =>
        {
            output.cast(Bool)
        }
        _ => output,
    };
    operator.outputs.iter().zip(outputs).map(restore).collect()
}
