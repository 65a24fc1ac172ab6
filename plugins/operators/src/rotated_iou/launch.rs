use trtmend_sdk::launch::{Call, Geometry, Plan, Result, Stream, count, divisor};

use super::kernel::{MODULE, OVERLAP, Parameters};
use super::{Mode, Settings};

pub static PLAN: Plan = Plan::new(&[&MODULE], launch);

fn launch(call: &Call, stream: &Stream) -> Result<()> {
    let ([first, second], [overlaps]) = (call.inputs(), call.outputs());
    let (pairs, Settings { mode }) = (count("pairs of boxes", &overlaps.shape)?, call.attributes());
    let parameters = Parameters {
        first: first.floats(),
        second: second.floats(),
        overlaps: overlaps.floats(),
        pairs,
        rows: divisor(first.shape[1] as u32),
        columns: divisor(second.shape[1] as u32),
        is_over_union: matches!(mode, Mode::Iou),
        is_over_first: matches!(mode, Mode::Iof),
    };
    stream.launch(&OVERLAP, Geometry::threads(pairs), parameters)
}
