use trtmend_kernels::points::ball_query::{DESCEND, Parameters, SCAN};
use trtmend_ops::Attributes;
use trtmend_ops::points::ball_query::{
    FIRST_HIT, INCLUSIVE, MIN_RADIUS, OPERATOR, PADDING, RADIUS, SAMPLES, SQUARED,
};

use super::search::Searching;
use crate::cuda::Stream;
use crate::error::Result;
use crate::plans::{Call, Plan};
use crate::tensor::Tensor;

pub static PLAN: Plan = Plan {
    operator: &OPERATOR,
    workspace_bytes: Some(|attributes, inputs| searching(attributes, inputs).workspace_bytes()),
    launch,
};

fn searching<'a>(attributes: &Attributes, inputs: &'a [Tensor]) -> Searching<'a, Parameters> {
    let slots = attributes.int(&SAMPLES) as u32;
    Searching { points: &inputs[0], queries: &inputs[1], slots, scan: SCAN, descend: DESCEND }
}

fn launch(&Call { attributes, inputs, outputs, workspace }: &Call, stream: &Stream) -> Result<()> {
    let [least, limit] = [&MIN_RADIUS, &RADIUS]
        .map(|radius| attributes.float(radius))
        .map(|radius| if attributes.flag(&SQUARED) { radius } else { radius * radius });
    searching(attributes, inputs).launch(workspace, stream, |search| Parameters {
        search,
        indices: outputs[0].address,
        least,
        most: if attributes.flag(&INCLUSIVE) { limit } else { limit.next_down() },
        pads_with_first_hit: attributes.int(&PADDING) == FIRST_HIT,
    })
}
