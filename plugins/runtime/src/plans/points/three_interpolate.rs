use trtmend_kernels::points::three_interpolate::{DIRECT, Parameters, STAGED};
use trtmend_operators::three_interpolate::OPERATOR;

use crate::cuda::Stream;
use crate::error::Result;
use crate::plans::{Call, Plan, blend};

pub static PLAN: Plan = Plan { operator: &OPERATOR.contract, workspace_bytes: None, launch };

fn launch(call: &Call, stream: &Stream) -> Result<()> {
    let ([features, indices, weights], [output]) = (call.inputs(), call.outputs());
    blend::gather(features, output, [&DIRECT, &STAGED], stream, |layout| Parameters {
        layout,
        indices: indices.indices(),
        weights: weights.floats(),
    })
}
