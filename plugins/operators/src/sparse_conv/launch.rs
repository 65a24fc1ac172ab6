use trtmend_device::THREADS;
use trtmend_sdk::launch::{Call, Geometry, Plan, Result, Stream, Tensor, count, count_up_to};

use super::Settings;
use super::kernel::{BY_16, BY_32, MODULE, NARROW, Parameters, TENSOR_CORE_THREADS, WIDE};

pub static PLAN: Plan = Plan::new(&[&MODULE], launch);

/// A grid has at most 65,535 blocks on its second axis.
const MOST_CHANNELS: u32 = 1 << 19;

fn launch(call: &Call, stream: &Stream) -> Result<()> {
    let ([features, table, weight, bias, residual], [output]) = (call.inputs(), call.outputs());
    if output.is_empty() {
        return Ok(());
    }
    for tensor in [features, table, weight, residual, output] {
        count("elements", &tensor.shape)?;
    }
    let Settings { relu } = call.attributes();
    let parameters = Parameters {
        features: features.floats(),
        table: table.elements(),
        weight: weight.floats(),
        bias: bias.floats(),
        residual: residual.floats(),
        output: output.floats(),
        input_rows: features.shape[0] as u32,
        rows: output.shape[0] as u32,
        residual_rows: residual.shape[0] as u32,
        taps: table.shape[0] as u32,
        input_channels: features.shape[1] as u32,
        channels: count_up_to(MOST_CHANNELS, "channels", &bias.shape)?,
        has_relu: relu,
    };
    let suits = |it: &Tensor| it.is_half() && it.start().address().is_multiple_of(16);
    let ([narrow, wide], threads) = match parameters.input_channels % 32 {
        0 if suits(features) && suits(weight) => (&BY_32, TENSOR_CORE_THREADS),
        16 if suits(features) && suits(weight) => (&BY_16, TENSOR_CORE_THREADS),
        _ => (&[NARROW, WIDE], THREADS),
    };
    let (rows, channels, kernel) =
        if parameters.channels <= narrow.1.max(wide.1 / 2) { narrow } else { wide };
    let blocks = Geometry::blocks(parameters.rows.div_ceil(*rows), threads);
    stream.launch(kernel, blocks.times(parameters.channels.div_ceil(*channels)), parameters)
}
