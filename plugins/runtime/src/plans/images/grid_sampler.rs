use trtmend_kernels::ByFloat;
use trtmend_kernels::images::grid_sampler::{self as kernels, Axis, Padding, Parameters};
use trtmend_operators::grid_sampler::{self, Interpolation, OPERATOR, Settings};

use crate::cuda::Stream;
use crate::error::Result;
use crate::plans::{Call, Plan, blend, kernel_for};
use crate::tensor::count_up_to;

pub static PLAN: Plan = Plan { operator: &OPERATOR.contract, workspace_bytes: None, launch };

/// Beyond this, a float32 position cannot name every pixel.
const MOST_PIXELS_ON_AN_AXIS: u32 = 1 << f32::MANTISSA_DIGITS;

fn launch(call: &Call, stream: &Stream) -> Result<()> {
    let spatial_rank = call.inputs[0].shape.len() - 2;
    match (spatial_rank, call.attributes.read::<Settings>().interpolation_mode) {
        (2, Interpolation::Nearest) => sample(&kernels::NEAREST_2D, call, stream),
        (2, Interpolation::Bilinear) => sample(&kernels::LINEAR_2D, call, stream),
        (2, Interpolation::Bicubic) => sample(&kernels::CUBIC_2D, call, stream),
        (3, Interpolation::Nearest) => sample(&kernels::NEAREST_3D, call, stream),
        (3, Interpolation::Bilinear) => sample(&kernels::LINEAR_3D, call, stream),
        _ => unreachable!("the contract was checked"),
    }
}

fn sample<const RANK: usize>(
    kernels: &ByFloat<Parameters<RANK>>,
    call: &Call,
    stream: &Stream,
) -> Result<()> {
    let ([input, grid], [output]) = (call.inputs(), call.outputs());
    let Some((layout, geometry)) = blend::divide(input, output)? else { return Ok(()) };
    if layout.plane == 0 {
        return stream.fill(output.address, output.bytes, 0);
    }
    let Settings { padding_mode, align_corners, .. } = call.attributes.read();
    let padding = match padding_mode {
        grid_sampler::Padding::Zeros => Padding::Zeros,
        grid_sampler::Padding::Border => Padding::Border,
        grid_sampler::Padding::Reflection => Padding::Reflection,
    };
    let x_first = input.shape[2..].iter().rev().map(|&length| axis(length, align_corners));
    let axes = x_first.collect::<Result<Vec<_>>>()?.try_into().expect("the rank chose the kernel");
    let parameters = Parameters { layout, grid: grid.floats(), padding, axes };
    stream.launch(kernel_for(kernels, input), geometry, parameters)
}

fn axis(length: u64, align_corners: bool) -> Result<Axis> {
    let pixels = count_up_to(MOST_PIXELS_ON_AN_AXIS, "pixels on one axis", &[length])?;
    let (low, span) = if align_corners { (0.0, pixels - 1) } else { (-0.5, pixels) };
    Ok(Axis { pixels, last: (pixels - 1) as f32, low, half_span: span as f32 / 2.0 })
}
