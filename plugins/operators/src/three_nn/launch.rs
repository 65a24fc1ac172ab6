use trtmend_sdk::launch::{Call, Plan, Result, Stream};

use super::Settings;
use crate::common::nearest;

pub static PLAN: Plan = Plan::new(nearest::MODULES, launch).workspace(|_, inputs, scratch| {
    nearest::searching(&inputs[1], &inputs[0], 3).workspace(scratch)
});

fn launch(call: &Call, stream: &Stream) -> Result<()> {
    let ([queries, points], Settings { squared }) = (call.inputs(), call.attributes());
    nearest::launch(&nearest::searching(points, queries, 3), squared, call, stream)
}
