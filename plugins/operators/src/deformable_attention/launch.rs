use trtmend_sdk::launch::{Call, Geometry, Plan, Result, Stream, count, divisor};

use super::kernel::{KERNELS, MODULE, Parameters};
use crate::common::runs::widest;

pub static PLAN: Plan = Plan::new(&[&MODULE], launch);

fn launch(call: &Call, stream: &Stream) -> Result<()> {
    let ([value, shapes, starts, locations, weights], [output]) = (call.inputs(), call.outputs());
    if output.is_empty() {
        return Ok(());
    }
    count("elements of value", &value.shape)?;
    count("elements of locations", &locations.shape)?;
    count("elements of the output", &output.shape)?;
    let [batch, queries, heads, levels, points] =
        [0, 1, 2, 3, 4].map(|it| weights.shape[it] as u32);
    let (kernel, runs) = widest(&KERNELS, output);
    let parameters = Parameters {
        value: value.floats(),
        shapes: shapes.indices(),
        starts: starts.indices(),
        locations: locations.floats(),
        weights: weights.floats(),
        output: output.floats(),
        threads: batch * queries * heads * runs,
        runs: divisor(runs),
        heads: divisor(heads),
        queries: divisor(queries),
        rows: value.shape[1] as u32,
        levels: if weights.is_empty() { 0 } else { levels },
        points,
    };
    stream.launch(kernel, Geometry::threads(parameters.threads), parameters)
}
