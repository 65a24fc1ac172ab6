use trtmend_device::Module;
use trtmend_sdk::launch::{Call, Plan, Result, Stream, Tensor, count};

use super::Settings;
use super::kernel::{AnyDimension, MODULE, SCAN};
use crate::common::nearest;
use crate::common::search::Searching;

const MODULES: &[&Module] =
    &[&MODULE, nearest::MODULES[0], nearest::MODULES[1], nearest::MODULES[2]];

pub static PLAN: Plan = Plan::new(MODULES, launch).workspace(|attributes, inputs, scratch| {
    let (Settings { k, .. }, [points, queries]) = (attributes.read(), [&inputs[0], &inputs[1]]);
    // The axis may be dynamic, and these sizes its largest.
    match points.shape[2] {
        3.. => nearest::searching(points, queries, k as u32).workspace(scratch),
        _ => Ok(()),
    }
});

fn launch(call: &Call, stream: &Stream) -> Result<()> {
    let ([points, queries], Settings { k, squared }) = (call.inputs(), call.attributes());
    if points.shape[2] == 3 {
        let searching = nearest::searching(points, queries, k as u32);
        return nearest::launch(&searching, squared, call, stream);
    }
    let elements = |it: &Tensor| count("coordinates", &it.shape);
    elements(points).and(elements(queries))?;
    let searching =
        Searching { points, queries, tree: None, slots: k as u32, scan: SCAN, descend: &[] };
    searching.launch(&mut call.scratch(), stream, |search| AnyDimension {
        call: nearest::parameters(search, squared, call),
        dimensions: points.shape[2] as u32,
    })
}
