use trtmend_device::Global;
use trtmend_sdk::launch::{Call, Geometry, Plan, Result, Scratch, Stream, count, divisor};

use super::Settings;
use super::kernel::{CLAIM, MODULE, Parameters, SUMS};
use crate::common::runs::widest;

pub static PLAN: Plan = Plan::new(&[&MODULE], launch).workspace(|attributes, _, scratch| {
    owners(&attributes.read(), scratch);
    Ok(())
});

fn owners(settings: &Settings, scratch: &mut Scratch) -> Global<u32> {
    scratch.take(settings.cell_count as u32)
}

fn launch(call: &Call, stream: &Stream) -> Result<()> {
    let [depth, features, depth_indices, feature_indices, cells, starts, lengths] = call.inputs();
    let [output] = call.outputs();
    if output.is_empty() || depth.is_empty() {
        return stream.clear(output);
    }
    count("elements of features", &features.shape)?;
    count("elements of the output", &output.shape)?;
    let ((kernel, runs), cell_count) = (widest(&SUMS, output), output.shape[0] as u32);
    let parameters = Parameters {
        depth: depth.floats(),
        features: features.floats(),
        depth_indices: depth_indices.indices(),
        feature_indices: feature_indices.indices(),
        cells: cells.indices(),
        starts: starts.indices(),
        lengths: lengths.indices(),
        output: output.floats(),
        depths: count("depths", &depth.shape)?,
        pixels: features.shape[0] as u32,
        points: count("points", &cells.shape)?,
        intervals: count("intervals", &starts.shape)?,
        owners: owners(&call.attributes(), &mut call.scratch()),
        cell_count,
        runs: divisor(runs),
    };
    stream.fill(parameters.owners, cell_count, 0)?;
    stream.launch(&CLAIM, Geometry::threads(parameters.intervals), parameters)?;
    stream.launch(kernel, Geometry::threads(cell_count * runs), parameters)
}
