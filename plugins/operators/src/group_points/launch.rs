use trtmend_sdk::launch::{Call, Plan, Result, Scalar, Stream};

use super::kernel::{FLOAT16, FLOAT32, MODULE, Parameters};
use crate::common::blend;
use crate::common::blend::kernel::Gathers;

pub static PLAN: Plan = Plan::new(&[&MODULE], |call, stream| match call.inputs[0].is_half() {
    true => launch(&FLOAT16, call, stream),
    false => launch(&FLOAT32, call, stream),
});

fn launch<T: Scalar>(kernels: &Gathers<Parameters<T>>, call: &Call, stream: &Stream) -> Result<()> {
    let ([features, indices], [output]) = (call.inputs(), call.outputs());
    blend::gather(features, output, kernels, stream, |layout| Parameters {
        layout,
        indices: indices.indices(),
    })
}
