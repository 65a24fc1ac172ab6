use trtmend_sdk::launch::{Call, Geometry, Plan, Result, Stream, count, divisor};

use super::Settings;
use super::kernel::{CHANNELS_PER_THREAD, FLOAT16, FLOAT32, MODULE, Parameters};
use crate::common::bilinear::sides;

pub static PLAN: Plan = Plan::new(&[&MODULE], launch);

fn launch(call: &Call, stream: &Stream) -> Result<()> {
    let ([input, offset, mask], [output]) = (call.inputs(), call.outputs());
    if output.is_empty() {
        return Ok(());
    }
    count("elements of input", &input.shape)?;
    count("elements of offset", &offset.shape)?;
    count("elements of the output", &output.shape)?;
    let [batch, channels, taps, rows, columns] = [0, 1, 2, 3, 4].map(|it| output.shape[it] as u32);
    let Settings { kernel, stride, padding, dilation } = call.attributes();
    let [stride, padding, dilation] =
        [stride, padding, dilation].map(|it| [it[1] as f32, it[0] as f32]);
    let shares = channels.div_ceil(CHANNELS_PER_THREAD);
    let parameters = Parameters {
        input: input.floats(),
        offset: offset.floats(),
        mask: mask.floats(),
        output: output.floats(),
        threads: batch * shares * taps * rows * columns,
        channels,
        shares: divisor(shares),
        sides: sides(&input.shape)?,
        taps: divisor(taps),
        taps_in_row: divisor(kernel[1] as u32),
        pixels: divisor(rows * columns),
        pixels_in_row: divisor(columns),
        stride,
        padding,
        dilation,
    };
    let kernel = if input.is_half() { &FLOAT16 } else { &FLOAT32 };
    stream.launch(kernel, Geometry::threads(parameters.threads), parameters)
}
