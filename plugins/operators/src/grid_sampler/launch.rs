use trtmend_device::Kernel;
use trtmend_sdk::launch::{Call, Plan, Result, Scalar, Stream, count_up_to};

use super::Interpolation::{Bicubic, Bilinear, Nearest};
use super::kernel::{self, Axis, FLOAT16, FLOAT32, MODULE, Parameters, Samplers};
use super::{Padding, Settings};
use crate::common::blend;

pub static PLAN: Plan = Plan::new(&[&MODULE], |call, stream| match call.inputs[0].is_half() {
    true => launch(&FLOAT16, call, stream),
    false => launch(&FLOAT32, call, stream),
});

/// Beyond this, a float32 position cannot name every pixel.
const MOST_PIXELS_ON_AN_AXIS: u32 = 1 << f32::MANTISSA_DIGITS;

fn launch<T: Scalar>(kernels: &Samplers<T>, call: &Call, stream: &Stream) -> Result<()> {
    let Settings { interpolation_mode, .. } = call.attributes();
    let spatial_rank = call.inputs[0].shape.len() - 2;
    match (spatial_rank, interpolation_mode) {
        (2, Nearest) => sample(&kernels.nearest_2d, call, stream),
        (2, Bilinear) => sample(&kernels.linear_2d, call, stream),
        (2, Bicubic) => sample(&kernels.cubic_2d, call, stream),
        (3, Nearest) => sample(&kernels.nearest_3d, call, stream),
        (3, Bilinear) => sample(&kernels.linear_3d, call, stream),
        _ => unreachable!("the contract was checked"),
    }
}

fn sample<T: Scalar, const RANK: usize>(
    kernel: &Kernel<Parameters<T, RANK>>,
    call: &Call,
    stream: &Stream,
) -> Result<()> {
    let ([input, grid], [output]) = (call.inputs(), call.outputs());
    let Some((layout, geometry)) = blend::divide(input, output)? else { return Ok(()) };
    if layout.plane == 0 {
        return stream.clear(output);
    }
    let Settings { padding_mode, align_corners, .. } = call.attributes();
    let padding = match padding_mode {
        Padding::Zeros => kernel::Padding::Zeros,
        Padding::Border => kernel::Padding::Border,
        Padding::Reflection => kernel::Padding::Reflection,
    };
    let x_first = input.shape[2..].iter().rev().map(|&length| axis(length, align_corners));
    let axes = x_first.collect::<Result<Vec<_>>>()?.try_into().expect("the rank chose the kernel");
    let parameters = Parameters { layout, grid: grid.floats(), padding, axes };
    stream.launch(kernel, geometry, parameters)
}

fn axis(length: u64, align_corners: bool) -> Result<Axis> {
    let pixels = count_up_to(MOST_PIXELS_ON_AN_AXIS, "pixels on one axis", &[length])?;
    let (low, span) = if align_corners { (0.0, pixels - 1) } else { (-0.5, pixels) };
    Ok(Axis { pixels, last: (pixels - 1) as f32, low, half_span: span as f32 / 2.0 })
}
