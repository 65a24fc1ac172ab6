use trtmend_device::THREADS;
use trtmend_sdk::launch::{Call, Geometry, Plan, Result, Stream, count, divisor};

use super::kernel::{MAXIMUM, MINIMUM, MODULE, Parameters, SUM};
use super::{Reduction, Settings};

pub static PLAN: Plan = Plan::new(&[&MODULE], launch);

/// Only the mean length of the segments is known here. A thread gets about so many rows of that.
const ROWS_PER_THREAD: u32 = 16;

/// With more, the neighbours in a warp would use less than half of each sector that they read.
const LARGEST_TEAM: u32 = 64;

fn launch(call: &Call, stream: &Stream) -> Result<()> {
    let ([data, pointers], [output]) = (call.inputs(), call.outputs());
    if output.is_empty() {
        return Ok(());
    }
    count("elements of data", &data.shape)?;
    let elements = count("elements of the output", &output.shape)?;
    let (rows, segments) = (data.shape[0] as u32, output.shape[0] as u32);
    let team = (rows / segments / ROWS_PER_THREAD).clamp(1, LARGEST_TEAM).next_power_of_two();
    let Settings { reduction } = call.attributes();
    let kernel = match reduction {
        Reduction::Add | Reduction::Mean => &SUM,
        Reduction::Max => &MAXIMUM,
        Reduction::Min => &MINIMUM,
    };
    let parameters = Parameters {
        data: data.floats(),
        pointers: pointers.indices(),
        output: output.floats(),
        rows,
        columns: divisor(elements / segments),
        elements,
        team,
        teams: divisor(THREADS / team),
        is_mean: matches!(reduction, Reduction::Mean),
    };
    stream.launch(kernel, Geometry::blocks(elements.div_ceil(THREADS / team), THREADS), parameters)
}
