use trtmend_contract::Attributes;
use trtmend_kernels::points::ball_query::{DESCEND, Parameters, SCAN};
use trtmend_operators::ball_query::{OPERATOR, Padding, Settings};

use super::search::Searching;
use crate::cuda::Stream;
use crate::error::Result;
use crate::plans::{Call, Plan};
use crate::tensor::Tensor;

pub static PLAN: Plan = Plan {
    operator: &OPERATOR.contract,
    workspace_bytes: Some(|attributes, inputs| searching(attributes, inputs).workspace_bytes()),
    launch,
};

fn searching<'a>(attributes: &Attributes, inputs: &'a [Tensor]) -> Searching<'a, Parameters> {
    let slots = attributes.read::<Settings>().samples as u32;
    Searching { points: &inputs[0], queries: &inputs[1], slots, scan: SCAN, descend: DESCEND }
}

fn launch(&Call { attributes, inputs, outputs, workspace }: &Call, stream: &Stream) -> Result<()> {
    let Settings { radius, min_radius, padding, inclusive, squared, .. } = attributes.read();
    let [least, limit] =
        [min_radius, radius].map(|radius| if squared { radius } else { radius * radius });
    searching(attributes, inputs).launch(workspace, stream, |search| Parameters {
        search,
        indices: outputs[0].address,
        least,
        most: if inclusive { limit } else { limit.next_down() },
        pads_with_first_hit: padding == Padding::FirstHit,
    })
}
