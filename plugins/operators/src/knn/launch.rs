use trtmend_sdk::launch::{Call, Plan, Result, Stream};

use super::Settings;
use crate::common::nearest;

pub static PLAN: Plan =
    Plan::new(nearest::MODULES, launch).workspace(|attributes, inputs, scratch| {
        let Settings { k, .. } = attributes.read();
        nearest::searching(&inputs[0], &inputs[1], k as u32).workspace(scratch)
    });

fn launch(call: &Call, stream: &Stream) -> Result<()> {
    let ([points, queries], Settings { k, squared }) = (call.inputs(), call.attributes());
    nearest::launch(&nearest::searching(points, queries, k as u32), squared, call, stream)
}
