use trtmend_sdk::launch::{Call, Geometry, Plan, Result, Stream};
use trtmend_sdk::{Compaction, Sort};

use super::kernel::{Groups, MODULE, NUMBER};
use crate::fixed_shape_unique::{kernel as unique, launch as sorting};

pub static PLAN: Plan =
    Plan::new(&[&MODULE, &unique::MODULE, Sort::MODULE, Compaction::MODULE], launch)
        .workspace(sorting::workspace);

fn launch(call: &Call, stream: &Stream) -> Result<()> {
    let Some(sorted) = sorting::run(call, stream)? else { return Ok(()) };
    let [_, _, inverse, counts] = call.outputs();
    let groups = Groups { sorted, inverse: inverse.elements(), counts: counts.elements() };
    stream.fill(groups.inverse, sorted.length, u8::MAX)?;
    stream.launch(&NUMBER, Geometry::threads(sorted.length), groups)
}
