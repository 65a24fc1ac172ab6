use trtmend_kernels::points::group_points::{GROUP, Parameters};
use trtmend_ops::points::group_points::OPERATOR;

use crate::cuda::Stream;
use crate::error::Result;
use crate::plans::{Call, Plan, blend, kernel_for};

pub static PLAN: Plan = Plan { operator: &OPERATOR, workspace_bytes: None, launch };

fn launch(call: &Call, stream: &Stream) -> Result<()> {
    let ([features, indices], [output]) = (call.inputs, call.outputs) else {
        unreachable!("the contract was checked")
    };
    let Some((layout, geometry)) = blend::divide(features, output)? else { return Ok(()) };
    let parameters = Parameters { layout, indices: indices.indices() };
    stream.launch(kernel_for(&GROUP, features), geometry, parameters)
}
