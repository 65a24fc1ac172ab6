//! Runs an operator's kernels on the PTX executor, in an ordinary test and without a GPU.
//!
//! The executor fails where a GPU would go on with a wrong value: on an access out of bounds, a read
//! of unwritten memory, a race in shared memory, and an output that is not written in full.
//!
//! ```
//! use trtmend_operators::furthest_point_sample::OPERATOR;
//! use trtmend_testing::{Array, run};
//!
//! let points = Array::new(&[1, 3, 3], &[0_f32, 0., 0., 1., 0., 0., 5., 0., 0.]);
//! let [picks] = run(&OPERATOR, &[("samples", 3.into())], &[points]);
//! assert_eq!(picks.values::<i32>(), [0, 2, 1]);
//! ```

#![warn(missing_docs)]

mod array;
mod executor;

use std::error::Error;

pub use array::{Array, Number};
pub use half::f16;
use trtmend_device::Global;
use trtmend_sdk::Operator;
use trtmend_sdk::contract::{Known, Value};
use trtmend_sdk::launch::{Call, Tensor};

use crate::executor::Executor;

/// The `N` outputs of one call.
///
/// # Panics
/// With the error of [`try_run`], or if the operator does not have `N` outputs.
#[track_caller]
pub fn run<const N: usize>(
    operator: &Operator,
    attributes: &[(&str, Value)],
    inputs: &[Array],
) -> [Array; N] {
    match try_run(operator, attributes, inputs) {
        Ok(outputs) => outputs.try_into().expect("the operator has another number of outputs"),
        Err(error) => panic!("{}: {error}", operator.contract.name),
    }
}

/// Checks a call against the contract and runs it, as the plugin does.
pub fn try_run(
    operator: &Operator,
    attributes: &[(&str, Value)],
    inputs: &[Array],
) -> Result<Vec<Array>, Box<dyn Error>> {
    let (contract, plan) = (&operator.contract, operator.plan.ok_or("it has no launch plan")?);
    let attributes = &contract.admit(attributes.iter().cloned())?;
    let elements: Vec<_> = inputs.iter().map(|it| it.element).collect();
    let known = |it: &Array| it.shape.iter().map(|&length| length.try_into().ok()).collect();
    let shapes: Vec<_> = inputs.iter().map(known).collect();
    let shapes = contract.output_shapes(attributes, &shapes, &mut Known)?;

    let executor = Executor::load(plan.modules())?;
    let upload = |it: &Array| Tensor::new(it.element, it.shape.clone(), executor.upload(&it.bytes));
    let inputs = &inputs.iter().map(upload).collect::<Result<Vec<_>, _>>()?;
    let mut outputs = Vec::new();
    for (element, shape) in contract.output_elements(&elements)?.into_iter().zip(shapes) {
        let shape = shape.into_iter().map(|length| u64::try_from(length?).ok());
        let shape: Vec<_> = shape.collect::<Option<_>>().ok_or("an output's length overflows")?;
        let bytes = Tensor::new(element, shape.clone(), Global::NULL)?.bytes();
        outputs.push(Tensor::new(element, shape, executor.allocate(bytes as usize))?);
    }
    let workspace = executor.allocate(plan.workspace_bytes(attributes, inputs)?);
    plan.run(&Call { attributes, inputs, outputs: &outputs, workspace }, &executor)?;

    let results = outputs.into_iter().zip(contract.outputs).map(|(tensor, declared)| {
        let bytes = executor.download(&tensor);
        let bytes = bytes.map_err(|cause| format!("output `{}`: {cause}", declared.name))?;
        Ok(Array { element: tensor.element, shape: tensor.shape, bytes })
    });
    results.collect()
}
