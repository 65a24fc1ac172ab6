use trtmend_kernels::points::furthest_point_sample::{
    HELD, PARKED_BYTES, PARKED_IN_FLIGHT, Parameters, SAMPLE,
};
use trtmend_ops::Attributes;
use trtmend_ops::points::furthest_point_sample::{
    FIRST_GAP, NEAR_ORIGIN, OPERATOR, SKIP_NEAR_ORIGIN,
};

use crate::cuda::{Geometry, Stream};
use crate::error::Result;
use crate::plans::{Call, Plan};
use crate::tensor::{Tensor, count};

pub static PLAN: Plan =
    Plan { operator: &OPERATOR, workspace_bytes: Some(workspace_bytes), launch };

const WARP: u32 = 32;

/// The driver's compiler does not know a block's size. 1024 threads would fail to launch wherever it
/// takes more than 64 registers, as it does for sm_80.
const MOST_THREADS: u32 = 512;

/// How a block shares out its cloud. Neither number falls as the cloud grows.
struct Shares {
    threads: u32,
    parked: u32,
}

impl Shares {
    /// As few warps as hold the points: each one repeats the reductions.
    fn of(points: &Tensor) -> Result<Self> {
        count("points in the batch", &points.shape[..2])?;
        let length = count("points in a cloud", &points.shape[1..2])?;
        let beyond_registers = length.div_ceil(MOST_THREADS).saturating_sub(HELD);
        Ok(Self {
            threads: length.div_ceil(HELD).next_multiple_of(WARP).min(MOST_THREADS),
            parked: beyond_registers.next_multiple_of(PARKED_IN_FLIGHT),
        })
    }
}

fn workspace_bytes(_: &Attributes, inputs: &[Tensor]) -> Result<usize> {
    let Shares { threads, parked } = Shares::of(&inputs[0])?;
    Ok((inputs[0].shape[0] * u64::from(threads * parked) * PARKED_BYTES) as usize)
}

fn launch(call: &Call, stream: &Stream) -> Result<()> {
    let ([points], [indices]) = (call.inputs, call.outputs) else {
        unreachable!("the contract was checked")
    };
    if points.bytes == 0 {
        return stream.fill(indices.address, indices.bytes, 0);
    }
    let Shares { threads, parked } = Shares::of(points)?;
    let skips = call.attributes.flag(&SKIP_NEAR_ORIGIN);
    let parameters = Parameters {
        points: points.floats(),
        indices: indices.address,
        workspace: call.workspace,
        points_per_cloud: points.shape[1] as u32,
        samples: count("samples", &indices.shape[1..])?,
        threads,
        parked,
        first_gap: FIRST_GAP,
        least_squared_length: if skips { NEAR_ORIGIN } else { 0.0 },
    };
    let geometry = Geometry { blocks: [points.shape[0] as u32, 1, 1], threads_per_block: threads };
    stream.launch(&SAMPLE, geometry, parameters)
}
