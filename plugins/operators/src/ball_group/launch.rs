use trtmend_sdk::Sort;
use trtmend_sdk::launch::{Plan, Tensor};

use super::kernel::{DESCEND, MODULE, Parameters, SCAN};
use crate::ball_query::{self, Settings};
use crate::common::search::Searching;
use crate::common::tree;

pub static PLAN: Plan =
    Plan::new(&[&MODULE, &tree::kernel::MODULE, Sort::MODULE], |call, stream| {
        searching(&call.attributes(), call.inputs).launch(&mut call.scratch(), stream, |search| {
            Parameters {
                query: ball_query::launch::parameters(search, call),
                offsets: call.outputs[1].floats(),
            }
        })
    })
    .workspace(|attributes, inputs, scratch| {
        searching(&attributes.read(), inputs).workspace(scratch)
    });

fn searching<'a>(settings: &Settings, inputs: &'a [Tensor]) -> Searching<'a, Parameters> {
    let (slots, tree) = (settings.samples as u32, inputs.get(2));
    Searching { points: &inputs[0], queries: &inputs[1], tree, slots, scan: SCAN, descend: DESCEND }
}
