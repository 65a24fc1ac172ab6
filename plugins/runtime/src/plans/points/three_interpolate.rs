use trtmend_kernels::points::three_interpolate::{INTERPOLATE, Parameters};
use trtmend_ops::points::three_interpolate::OPERATOR;

use crate::cuda::Stream;
use crate::error::Result;
use crate::plans::{Call, Plan, blend, kernel_for};

pub static PLAN: Plan = Plan { operator: &OPERATOR, workspace_bytes: None, launch };

fn launch(call: &Call, stream: &Stream) -> Result<()> {
    let ([features, indices, weights], [output]) = (call.inputs, call.outputs) else {
        unreachable!("the contract was checked")
    };
    let Some((layout, geometry)) = blend::divide(features, output)? else { return Ok(()) };
    let parameters = Parameters { layout, indices: indices.indices(), weights: weights.floats() };
    stream.launch(kernel_for(&INTERPOLATE, features), geometry, parameters)
}
