use trtmend_contract::Attributes;
use trtmend_kernels::points::nearest::{DESCEND, Parameters, SCAN};
use trtmend_operators::{knn, three_nn};

use super::search::Searching;
use crate::cuda::Stream;
use crate::error::Result;
use crate::plans::{Call, Plan};
use crate::tensor::Tensor;

pub static KNN_PLAN: Plan = Plan {
    operator: &knn::OPERATOR.contract,
    workspace_bytes: Some(|attributes, inputs| knn(attributes, inputs).workspace_bytes()),
    launch: |call, stream| launch(&knn(call.attributes, call.inputs), call, stream),
};

pub static THREE_NN_PLAN: Plan = Plan {
    operator: &three_nn::OPERATOR.contract,
    workspace_bytes: Some(|_, inputs| three_nn(inputs).workspace_bytes()),
    launch: |call, stream| launch(&three_nn(call.inputs), call, stream),
};

fn knn<'a>(attributes: &Attributes, inputs: &'a [Tensor]) -> Searching<'a, Parameters> {
    let slots = attributes.read::<knn::Settings>().k as u32;
    Searching { points: &inputs[0], queries: &inputs[1], slots, scan: SCAN, descend: DESCEND }
}

fn three_nn(inputs: &[Tensor]) -> Searching<'_, Parameters> {
    Searching { points: &inputs[1], queries: &inputs[0], slots: 3, scan: SCAN, descend: DESCEND }
}

fn launch(searching: &Searching<Parameters>, call: &Call, stream: &Stream) -> Result<()> {
    let [distances, indices] = call.outputs();
    searching.launch(call.workspace, stream, |search| Parameters {
        search,
        distances: distances.floats(),
        indices: indices.address,
        is_squared: call.attributes.read::<three_nn::Settings>().squared,
    })
}
