use trtmend_device::{Global, LANES};
use trtmend_sdk::launch::{Call, Geometry, Plan, Result, Scratch, Stream, Tensor, count};
use trtmend_sdk::{Rows, Sort};

use super::kernel::{HELD, IN_REGISTERS, MODULE, MOST_THREADS, PRUNED, Parameters, Pruned};
use super::{FIRST_GAP, NEAR_ORIGIN, Settings};
use crate::common::tree::kernel::FAN_OUT;
use crate::common::tree::{self, Planting};

pub static PLAN: Plan = Plan::new(&[&MODULE, &tree::kernel::MODULE, Sort::MODULE], launch)
    .workspace(|_, inputs, scratch| pruning(inputs, scratch).map(drop));

/// Whether one block's registers cannot hold a cloud of so many points.
pub fn builds_a_tree(points: u64) -> bool {
    points > (HELD * MOST_THREADS).into()
}

/// The tree and the gaps of such clouds.
/// `TreeSample` has a second input.
fn pruning(inputs: &[Tensor], scratch: &mut Scratch) -> Result<Option<(Planting, Global<f32>)>> {
    if !builds_a_tree(Rows::of(&inputs[0])?.per_item.into()) {
        return Ok(None);
    }
    let planting = Planting::new(&inputs[0], inputs.get(1), scratch)?;
    let gaps = scratch.take(planting.entries);
    Ok(Some((planting, gaps)))
}

fn launch(call: &Call, stream: &Stream) -> Result<()> {
    let (points, [indices]) = (&call.inputs[0], call.outputs());
    if points.is_empty() {
        return stream.clear(indices);
    }
    let rows = Rows::of(points)?;
    let Settings { skip_near_origin, .. } = call.attributes();
    let parameters = Parameters {
        points: points.floats(),
        indices: indices.elements(),
        points_per_cloud: rows.per_item,
        samples: count("samples", &indices.shape[1..])?,
        first_gap: FIRST_GAP,
        least_squared_length: if skip_near_origin { NEAR_ORIGIN } else { 0.0 },
    };
    let blocks_of = |threads_per_block| Geometry::blocks(rows.items, threads_per_block);

    let Some((planting, gaps)) = pruning(call.inputs, &mut call.scratch())? else {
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
