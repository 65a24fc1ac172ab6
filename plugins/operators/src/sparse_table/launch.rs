use trtmend_device::Global;
use trtmend_sdk::launch::{
    Call, Geometry, Plan, Result, Scratch, Stream, Tensor, count, count_up_to,
};

use super::Settings;
use super::kernel::{INSERT, LOOK_UP, MODULE, Parameters};
use crate::common::sparse;

pub static PLAN: Plan = Plan::new(&[&MODULE], launch)
    .workspace(|_, inputs, scratch| slots_for(&inputs[0], scratch).map(drop));

const MOST_ROWS: u32 = 1 << 30;

/// The hash table, and how many slots it has.
fn slots_for(coordinates: &Tensor, scratch: &mut Scratch) -> Result<(Global<u64>, u32)> {
    let rows = count_up_to(MOST_ROWS, "rows", &coordinates.shape[..1])?;
    let slots = (2 * rows.max(1)).next_power_of_two();
    Ok((scratch.take(slots), slots))
}

fn launch(call: &Call, stream: &Stream) -> Result<()> {
    let ([coordinates, sites], [table]) = (call.inputs(), call.outputs());
    let (slots, slot_count) = slots_for(coordinates, &mut call.scratch())?;
    if count("entries of the table", &table.shape)? == 0 {
        return Ok(());
    }
    let Settings { grid, kernel, stride, padding, dilation, transposed } = call.attributes();
    let parameters = Parameters {
        coordinates: coordinates.indices(),
        sites: sites.indices(),
        rows: coordinates.shape[0] as u32,
        site_count: sites.shape[0] as u32,
        grid: sparse::grid(&grid),
        window: sparse::window([&kernel, &stride, &padding, &dilation]),
        is_transposed: transposed,
        slots: slots.cast(),
        slot_bits: slot_count.ilog2(),
        table: table.elements(),
    };
    stream.fill(slots, slot_count, u8::MAX)?;
    stream.launch(&INSERT, Geometry::threads(parameters.rows), parameters)?;
    stream.launch(
        &LOOK_UP,
        Geometry::threads(parameters.site_count).times(table.shape[0] as u32),
        parameters,
    )
}
