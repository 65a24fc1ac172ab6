use trtmend_device::LANES;
use trtmend_sdk::launch::{Call, Geometry, Plan, Result, Scalar, Stream, count, divisor};

use super::Window;
use super::kernel::{Axis, Correlators, FLOAT16, FLOAT32, MODULE, Parameters, TILE, Tiled, Tiling};

pub static PLAN: Plan = Plan::new(&[&MODULE], |call, stream| correlate(call, [1.0; 2], stream));

/// Multiplies each result by the first of `factors` and, if it is then negative, by the second.
pub fn correlate(call: &Call, factors: [f32; 2], stream: &Stream) -> Result<()> {
    match call.inputs[0].is_half() {
        true => launch(&FLOAT16, call, factors, stream),
        false => launch(&FLOAT32, call, factors, stream),
    }
}

const GENERAL_THREADS_PER_BLOCK: u32 = 128;

fn launch<T: Scalar>(
    kernels: &Correlators<T>,
    call: &Call,
    [scale, negative_slope]: [f32; 2],
    stream: &Stream,
) -> Result<()> {
    let ([first, second], [output]) = (call.inputs(), call.outputs());
    if output.is_empty() || first.is_empty() {
        return stream.clear(output);
    }
    count("elements in one channel of the input", &first.shape[2..])?;
    let output_elements = count("elements in the output", &output.shape)?;
    let channels = count("channels", &first.shape[1..2])?;
    let output_lengths = &output.shape[output.shape.len() - 2..];
    let settings = call.attributes();
    let axes = [0, 1]
        .map(|it| axis(Window::along(&settings, it), first.shape[2 + it], output_lengths[it]));
    let terms = f64::from(channels) * f64::from(axes[0].taps * axes[1].taps);
    let parameters = Parameters {
        first: first.elements(),
        second: second.floats(),
        output: output.elements(),
        output_elements,
        channels,
        scale: if settings.normalize { (f64::from(scale) / terms) as f32 } else { scale },
        negative_slope,
        axes,
    };

    if first.element != second.element || !axes.iter().all(can_be_tiled) {
        let blocks = output_elements.div_ceil(GENERAL_THREADS_PER_BLOCK);
        let geometry = Geometry::blocks(blocks, GENERAL_THREADS_PER_BLOCK);
        return stream.launch(&kernels.general, geometry, parameters);
    }
    let computed_displacements = |span| -> u32 {
        axes.iter().map(|axis| axis.displacements.get().next_multiple_of(span)).product()
    };
    let (span, kernel) = match computed_displacements(7) < computed_displacements(9) {
        true => (7, &kernels.span_7),
        false => (9, &kernels.span_9),
    };
    let tilings = [0, 1].map(|it| tiling(&axes[it], TILE[it], span));
    let shares = tilings.iter().flat_map(|it| [it.phases, it.tiles_per_phase, it.runs]);
    let shares: Vec<_> = shares.map(|it| it.get().into()).chain([first.shape[0]]).collect();
    let geometry = Geometry::blocks(count("tiles", &shares)?, span * LANES);
    stream.launch(kernel, geometry, Tiled { call: parameters, tilings })
}

fn axis(window: Window, pixels: u64, outputs: u64) -> Axis {
    let reach = (window.displacements - 1) * window.displacement_step / 2;
    Axis {
        pixels: pixels as u32,
        outputs: divisor(outputs as u32),
        displacements: divisor(window.displacements as u32),
        taps: window.taps as u32,
        stride: window.stride as u32,
        dilation: window.dilation as u32,
        displacement_step: window.displacement_step as u32,
        first_start: -window.padding[0] as u32,
        second_start: (-window.padding[0] - reach) as u32,
    }
}

/// Whether outputs share pixels of `second`, which they do not if they are within one step.
fn can_be_tiled(axis: &Axis) -> bool {
    axis.taps == 1
        && axis.displacement_step.is_multiple_of(axis.stride)
        && axis.displacement_step / axis.stride <= axis.outputs.get()
}

fn tiling(axis: &Axis, tile: u32, span: u32) -> Tiling {
    let phases = axis.displacement_step / axis.stride;
    Tiling {
        phases: divisor(phases),
        tiles_per_phase: divisor(axis.outputs.get().div_ceil(phases * tile)),
        runs: divisor(axis.displacements.get().div_ceil(span)),
    }
}
