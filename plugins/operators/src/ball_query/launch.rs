use trtmend_sdk::Sort;
use trtmend_sdk::launch::{Call, Plan, Result, Stream, Tensor};

use super::kernel::{DESCEND, MODULE, Parameters, SCAN};
use super::{Padding, Settings};
use crate::common::search::Searching;
use crate::common::search::kernel::Search;
use crate::common::tree;

pub static PLAN: Plan = Plan::new(&[&MODULE, &tree::kernel::MODULE, Sort::MODULE], launch)
    .workspace(|attributes, inputs, scratch| {
        searching(&attributes.read(), inputs).workspace(scratch)
    });

fn searching<'a>(settings: &Settings, inputs: &'a [Tensor]) -> Searching<'a, Parameters> {
    let slots = settings.samples as u32;
    Searching {
        points: &inputs[0],
        queries: &inputs[1],
        tree: None,
        slots,
        scan: SCAN,
        descend: DESCEND,
    }
}

fn launch(call: &Call, stream: &Stream) -> Result<()> {
    let searching = searching(&call.attributes(), call.inputs);
    searching.launch(&mut call.scratch(), stream, |search| parameters(search, call))
}

pub fn parameters(search: Search, call: &Call) -> Parameters {
    let settings: Settings = call.attributes();
    let [least, limit] = [settings.min_radius, settings.radius]
        .map(|radius| if settings.squared { radius } else { radius * radius });
    Parameters {
        search,
        indices: call.outputs[0].elements(),
        least,
        most: if settings.inclusive { limit } else { limit.next_down() },
        pads_with_first_hit: settings.padding == Padding::FirstHit,
    }
}
