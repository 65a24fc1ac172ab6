use trtmend_kernels::points::nearest::{FIND, Parameters};
use trtmend_ops::points::nearest::{KNN, SQUARED, THREE_NN};

use super::search;
use crate::cuda::Stream;
use crate::error::Result;
use crate::plans::{Call, Plan};
use crate::tensor::Tensor;

pub static KNN_PLAN: Plan = Plan {
    operator: &KNN,
    workspace_bytes: None,
    launch: |call, stream| launch(&call.inputs[0], &call.inputs[1], call, stream),
};

pub static THREE_NN_PLAN: Plan = Plan {
    operator: &THREE_NN,
    workspace_bytes: None,
    launch: |call, stream| launch(&call.inputs[1], &call.inputs[0], call, stream),
};

fn launch(points: &Tensor, queries: &Tensor, call: &Call, stream: &Stream) -> Result<()> {
    let [distances, indices] = call.outputs else { unreachable!("the contract was checked") };
    let Some((search, geometry)) = search::divide(points, queries, indices)? else { return Ok(()) };
    let fitting = FIND.iter().find(|(most_slots, _)| search.slots <= *most_slots);
    let (_, kernel) = fitting.expect("the contract allows no more than the last kernel fills");
    let parameters = Parameters {
        search,
        distances: distances.floats(),
        indices: indices.address,
        is_squared: call.attributes.flag(&SQUARED),
    };
    stream.launch(kernel, geometry, parameters)
}
