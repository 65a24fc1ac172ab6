use trtmend_kernels::three_interpolate::{INTERPOLATE, Parameters};
use trtmend_ops::three_interpolate::OPERATOR;

use super::{Call, Plan, blend, kernel_for};
use crate::cuda::Stream;
use crate::error::Result;

pub static PLAN: Plan = Plan { operator: &OPERATOR, workspace_bytes: None, launch };

fn launch(call: &Call, stream: &Stream) -> Result<()> {
    let ([features, indices, weights], [output]) = (call.inputs, call.outputs) else {
        unreachable!("the contract was checked")
    };
    let Some((layout, geometry)) = blend::divide(features, output)? else { return Ok(()) };
    let parameters = Parameters { layout, indices: indices.indices(), weights: weights.floats() };
    stream.launch(kernel_for(&INTERPOLATE, features), geometry, parameters)
}
