use trtmend_kernels::points::furthest_point_sample::{
    HELD, IN_REGISTERS, MOST_THREADS, PRUNED, Parameters, Pruned,
};
use trtmend_kernels::points::tree::FAN_OUT;
use trtmend_kernels::{Address, LANES};
use trtmend_operators::furthest_point_sample::{FIRST_GAP, NEAR_ORIGIN, OPERATOR, Settings};

use super::tree::Planting;
use crate::cuda::{Geometry, Stream};
use crate::error::Result;
use crate::plans::steps::{Rows, Scratch};
use crate::plans::{Call, Plan};
use crate::tensor::{Tensor, count};

pub static PLAN: Plan = Plan {
    operator: &OPERATOR.contract,
    workspace_bytes: Some(|_, inputs| Scratch::measure(|scratch| pruning(&inputs[0], scratch))),
    launch,
};

/// The tree and the gaps of clouds that one block's registers cannot hold.
fn pruning(points: &Tensor, scratch: &mut Scratch) -> Result<Option<(Planting, Address)>> {
    if Rows::of(points)?.per_item <= HELD * MOST_THREADS {
        return Ok(None);
    }
    let planting = Planting::new(points, scratch)?;
    let gaps = scratch.words(planting.entries);
    Ok(Some((planting, gaps)))
}

fn launch(call: &Call, stream: &Stream) -> Result<()> {
    let ([points], [indices]) = (call.inputs(), call.outputs());
    if points.bytes == 0 {
        return stream.fill(indices.address, indices.bytes, 0);
    }
    let rows = Rows::of(points)?;
    let skips = call.attributes.read::<Settings>().skip_near_origin;
    let parameters = Parameters {
        points: points.floats(),
        indices: indices.address,
        points_per_cloud: rows.per_item,
        samples: count("samples", &indices.shape[1..])?,
        first_gap: FIRST_GAP,
        least_squared_length: if skips { NEAR_ORIGIN } else { 0.0 },
    };
    let blocks_of = |threads_per_block| Geometry { blocks: [rows.items, 1, 1], threads_per_block };

    let Some((planting, gaps)) = pruning(points, &mut Scratch(call.workspace))? else {
        // As few warps as hold the points: each one repeats the reductions.
        let threads = rows.per_item.div_ceil(HELD).next_multiple_of(LANES);
        return stream.launch(&IN_REGISTERS, blocks_of(threads), parameters);
    };
    let leaves = rows.per_item.div_ceil(FAN_OUT * MOST_THREADS);
    let (in_flight, kernel) = &PRUNED[usize::from(leaves > 1)];
    let leaves_per_region = leaves.next_multiple_of(*in_flight);
    let pruned = Pruned { call: parameters, tree: planting.run(stream)?, gaps, leaves_per_region };
    stream.launch(kernel, blocks_of(MOST_THREADS), pruned)
}
