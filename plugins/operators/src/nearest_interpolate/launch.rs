use trtmend_sdk::contract::Element;
use trtmend_sdk::launch::{Call, Plan, Result, Scratch, Stream, Tensor};
use trtmend_sdk::{Rows, Sort};

use super::Settings;
use super::kernel::{DESCEND, MODULE, Parameters, SCAN};
use crate::common::search::Searching;
use crate::common::tree;
use crate::three_interpolate::{self, launch::interpolate};

pub static PLAN: Plan = Plan::new(
    &[&MODULE, &three_interpolate::kernel::MODULE, &tree::kernel::MODULE, Sort::MODULE],
    launch,
)
.workspace(|_, inputs, scratch| {
    taps(inputs, scratch)?;
    searching(inputs).workspace(scratch)
});

fn searching(inputs: &[Tensor]) -> Searching<'_, Parameters> {
    Searching {
        points: &inputs[0],
        queries: &inputs[1],
        tree: inputs.get(3),
        slots: 3,
        scan: SCAN,
        descend: DESCEND,
    }
}

/// The indices and the weights, which have the queries' shape.
fn taps(inputs: &[Tensor], scratch: &mut Scratch) -> Result<[Tensor; 2]> {
    let count = 3 * u64::from(Rows::of(&inputs[1])?.total);
    let mut take =
        |element| Tensor::new(element, inputs[1].shape.clone(), scratch.take::<u32>(count).cast());
    Ok([take(Element::Int32)?, take(Element::Float32)?])
}

fn launch(call: &Call, stream: &Stream) -> Result<()> {
    let (Settings { epsilon, squared }, mut scratch) = (call.attributes(), call.scratch());
    let [indices, weights] = taps(call.inputs, &mut scratch)?;
    searching(call.inputs).launch(&mut scratch, stream, |search| Parameters {
        search,
        indices: indices.elements(),
        weights: weights.floats(),
        epsilon,
        is_squared: squared,
    })?;
    interpolate(&[call.inputs[2].clone(), indices, weights], &call.outputs[0], stream)
}
