use trtmend_sdk::launch::{Plan, Result, Scalar, Stream, Tensor};

use super::kernel::{FLOAT16, FLOAT32, MODULE, Parameters};
use crate::common::blend;
use crate::common::blend::kernel::Gathers;

pub static PLAN: Plan =
    Plan::new(&[&MODULE], |call, stream| interpolate(call.inputs(), &call.outputs[0], stream));

/// From the features, the indices and the weights.
pub fn interpolate(inputs: &[Tensor; 3], output: &Tensor, stream: &Stream) -> Result<()> {
    match output.is_half() {
        true => launch(&FLOAT16, inputs, output, stream),
        false => launch(&FLOAT32, inputs, output, stream),
    }
}

fn launch<T: Scalar>(
    kernels: &Gathers<Parameters<T>>,
    [features, indices, weights]: &[Tensor; 3],
    output: &Tensor,
    stream: &Stream,
) -> Result<()> {
    blend::gather(features, output, kernels, stream, |layout| Parameters {
        layout,
        indices: indices.indices(),
        weights: weights.floats(),
    })
}
