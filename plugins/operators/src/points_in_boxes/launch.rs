use trtmend_sdk::Rows;
use trtmend_sdk::launch::{Call, Geometry, Plan, Result, Stream, divisor};

use super::Settings;
use super::kernel::{FIND, MODULE, Parameters};

pub static PLAN: Plan = Plan::new(&[&MODULE], launch);

fn launch(call: &Call, stream: &Stream) -> Result<()> {
    let ([points, boxes], [indices]) = (call.inputs(), call.outputs());
    let (rows, Settings { margin }) = (Rows::of(points)?, call.attributes());
    let parameters = Parameters {
        points: points.floats(),
        boxes: boxes.floats(),
        indices: indices.elements(),
        total: rows.total,
        length: divisor(rows.per_item),
        boxes_per_item: Rows::of(boxes)?.per_item,
        margin,
    };
    stream.launch(&FIND, Geometry::threads(rows.total), parameters)
}
