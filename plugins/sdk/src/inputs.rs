//! Inputs as a model has them, bool or omitted, and as a plugin needs them: all there, and int32.

use trtmend_contract::{Contract, Input, Output, OutputElement};
use trtmend_ir::builder::{Builder, Expr};
use trtmend_ir::graph::Element::{self, Bool, Int32};

/// Every input of the contract: those that are `given`, and a filler for each optional one that
/// is not. The error says which required one is missing.
pub(crate) fn complete_inputs<'b>(
    b: &'b Builder,
    contract: &Contract,
    given: &[Option<Expr<'b>>],
) -> Result<Vec<Expr<'b>>, String> {
    let count = given.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
    let required = &given[..count.min(contract.required_inputs())];
    if let Some(position) = required.iter().position(Option::is_none) {
        return Err(format!("its input {position} is omitted"));
    }
    contract.check_input_count(count).map_err(|error| error.to_string())?;
    let filled = |input: &Input| {
        let (filler, element) = (input.optional?, Element::from_contract(input.elements[0])?);
        let shape = given[filler.like]?.shape().part(0, filler.axes[0], filler.axes[1]);
        // Not every TensorRT takes bool constants.
        let value = b.scalar(filler.value).cast(if element == Bool { Int32 } else { element });
        Some(value.expand(shape).cast(element))
    };
    let input =
        |(position, input)| given.get(position).copied().flatten().or_else(|| filled(input));
    let inputs: Option<_> = contract.inputs.iter().enumerate().map(input).collect();
    Ok(inputs.expect("the required inputs are given, and the others have fillers"))
}

/// A mask of unknown type is taken as bool, which is what exporters write.
pub(crate) fn for_plugin<'b>(contract: &Contract, inputs: &[Expr<'b>]) -> Vec<Expr<'b>> {
    let pass = |(declared, &input): (&Input, &Expr<'b>)| {
        if declared.takes_bool() && input.may_be(Bool) { input.cast(Int32) } else { input }
    };
    contract.inputs.iter().zip(inputs).map(pass).collect()
}

/// The plugin's outputs in the types that follow from the model's own `inputs`.
pub(crate) fn from_plugin<'b>(
    contract: &Contract,
    inputs: &[Expr<'b>],
    outputs: Vec<Expr<'b>>,
) -> Vec<Expr<'b>> {
    let restore = |(declared, output): (&Output, Expr<'b>)| match declared.element {
        OutputElement::LikeInput(position)
            if contract.inputs[position].takes_bool() && inputs[position].may_be(Bool) =>
        {
            output.cast(Bool)
        }
        _ => output,
    };
    contract.outputs.iter().zip(outputs).map(restore).collect()
}
