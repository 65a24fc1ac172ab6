use trtmend_kernels::LANES;

use trtmend_kernels::images::correlation::{
    self as kernels, Axis, Parameters, TILE, Tiled, Tiling,
};
use trtmend_operators::correlation::{OPERATOR, Settings, Window};

use crate::cuda::{Geometry, Stream};
use crate::error::Result;
use crate::plans::steps::divisor;
use crate::plans::{Call, Plan, kernel_for};
use crate::tensor::count;

pub static PLAN: Plan = Plan { operator: &OPERATOR.contract, workspace_bytes: None, launch };

const GENERAL_THREADS_PER_BLOCK: u32 = 128;

fn launch(call: &Call, stream: &Stream) -> Result<()> {
    let ([first, second], [output]) = (call.inputs(), call.outputs());
    if output.bytes == 0 || first.bytes == 0 {
        return stream.fill(output.address, output.bytes, 0);
    }
    count("elements in one channel of the input", &first.shape[2..])?;
    let output_elements = count("elements in the output", &output.shape)?;
    let channels = count("channels", &first.shape[1..2])?;
    let output_lengths = &output.shape[output.shape.len() - 2..];
    let settings: Settings = call.attributes.read();
    let axes = [0, 1]
        .map(|it| axis(Window::along(&settings, it), first.shape[2 + it], output_lengths[it]));
    let terms = f64::from(channels) * f64::from(axes[0].taps * axes[1].taps);
    let parameters = Parameters {
        first: first.address,
        second: second.floats(),
        output: output.address,
        output_elements,
        channels,
        scale: if settings.normalize { terms.recip() as f32 } else { 1.0 },
        axes,
    };

    if first.element != second.element || !axes.iter().all(can_be_tiled) {
        let threads_per_block = GENERAL_THREADS_PER_BLOCK;
        let blocks = [output_elements.div_ceil(threads_per_block), 1, 1];
        let geometry = Geometry { blocks, threads_per_block };
        return stream.launch(kernel_for(&kernels::GENERAL, first), geometry, parameters);
    }
    let computed_displacements = |span| -> u32 {
        axes.iter().map(|axis| axis.displacements.get().next_multiple_of(span)).product()
    };
    let (span, kernels) = match computed_displacements(7) < computed_displacements(9) {
        true => (7, &kernels::SPAN_7),
        false => (9, &kernels::SPAN_9),
    };
    let tilings = [0, 1].map(|it| tiling(&axes[it], TILE[it], span));
    let shares = tilings.iter().flat_map(|it| [it.phases, it.tiles_per_phase, it.runs]);
    let shares: Vec<_> = shares.map(|it| it.get().into()).chain([first.shape[0]]).collect();
    let blocks = [count("tiles", &shares)?, 1, 1];
    let geometry = Geometry { blocks, threads_per_block: span * LANES };
    stream.launch(kernel_for(kernels, first), geometry, Tiled { call: parameters, tilings })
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
