use trtmend_device::Global;
use trtmend_sdk::launch::{Call, Geometry, Plan, Result, Scratch, Stream, Tensor, count, divisor};

use super::kernel::{CHANNELS_PER_THREAD, EPSILON, FINISH, MODULE, Parameters, SPREAD};
use super::{Guard, Mode, Settings};
use crate::common::bilinear::sides;

pub static PLAN: Plan = Plan::new(&[&MODULE], launch)
    .workspace(|_, inputs, scratch| totals(&inputs[0], scratch).map(drop));

/// With room for the weights.
fn totals(input: &Tensor, scratch: &mut Scratch) -> Result<Global<f32>> {
    let shape = &input.shape;
    Ok(scratch
        .take(count("elements of the totals", &[shape[0], shape[1] + 1, shape[2], shape[3]])?))
}

fn launch(call: &Call, stream: &Stream) -> Result<()> {
    let ([input, flow, metric], [output]) = (call.inputs(), call.outputs());
    if output.is_empty() {
        return Ok(());
    }
    let (totals, [width, height]) = (totals(input, &mut call.scratch())?, sides(&input.shape)?);
    let (batch, channels, pixels) = (input.shape[0] as u32, input.shape[1] as u32, width * height);
    let Settings { mode, guard } = call.attributes();
    let planes = channels + u32::from(!matches!(mode, Mode::Sum));
    let shares = planes.div_ceil(CHANNELS_PER_THREAD);
    let (added, least, for_zero) = match guard {
        Guard::Add => (EPSILON, f32::NEG_INFINITY, 0.0),
        Guard::Zero => (0.0, f32::NEG_INFINITY, 1.0),
        Guard::Clip => (0.0, EPSILON, 0.0),
    };
    let parameters = Parameters {
        input: input.floats(),
        flow: flow.floats(),
        metric: metric.floats(),
        output: output.floats(),
        totals,
        batch,
        channels: divisor(channels),
        planes,
        shares: divisor(shares),
        pixels: divisor(pixels),
        width: divisor(width),
        height,
        has_metric: matches!(mode, Mode::Linear),
        is_exponential: matches!(mode, Mode::Softmax),
        added,
        least,
        for_zero,
    };
    stream.fill(totals, batch * planes * pixels, 0)?;
    stream.launch(&SPREAD, Geometry::threads(batch * shares * pixels), parameters)?;
    stream.launch(&FINISH, Geometry::threads(batch * channels * pixels), parameters)
}
