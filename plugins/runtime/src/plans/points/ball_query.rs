use trtmend_kernels::points::ball_query::{Parameters, QUERY};
use trtmend_ops::points::ball_query::{
    FIRST_HIT, INCLUSIVE, MIN_RADIUS, OPERATOR, PADDING, RADIUS, SQUARED,
};

use super::search;
use crate::cuda::Stream;
use crate::error::Result;
use crate::plans::{Call, Plan};

pub static PLAN: Plan = Plan { operator: &OPERATOR, workspace_bytes: None, launch };

fn launch(&Call { attributes, inputs, outputs, .. }: &Call, stream: &Stream) -> Result<()> {
    let ([points, queries], [indices]) = (inputs, outputs) else {
        unreachable!("the contract was checked")
    };
    let Some((search, geometry)) = search::divide(points, queries, indices)? else { return Ok(()) };
    let [least, limit] = [&MIN_RADIUS, &RADIUS]
        .map(|radius| attributes.float(radius))
        .map(|radius| if attributes.flag(&SQUARED) { radius } else { radius * radius });
    let parameters = Parameters {
        search,
        indices: indices.address,
        least,
        most: if attributes.flag(&INCLUSIVE) { limit } else { limit.next_down() },
        pads_with_first_hit: attributes.int(&PADDING) == FIRST_HIT,
    };
    stream.launch(&QUERY, geometry, parameters)
}
