use trtmend_device::{Global, LANES, THREADS};
use trtmend_sdk::launch::{
    Call, Geometry, Plan, Result, Scratch, Stream, Tensor, count, count_up_to, divisor,
};
use trtmend_sdk::{Rows, Sort};

use super::Settings;
use super::kernel::{CHOOSE, COMPARE, GATHER, MODULE, MOST_BOXES, PACK, Parameters};
use crate::sort::sort_for;

pub static PLAN: Plan = Plan::new(&[&MODULE, Sort::MODULE], launch)
    .workspace(|_, inputs, scratch| Layout::new(&inputs[1], scratch).map(drop));

struct Layout {
    sort: Sort,
    rows: Rows,
    boxes: [Global<[u32; 4]>; 2],
    drops: Global<u32>,
}

impl Layout {
    fn new(scores: &Tensor, scratch: &mut Scratch) -> Result<Self> {
        let words = count_up_to(MOST_BOXES, "boxes", &scores.shape[1..])?.div_ceil(LANES);
        let (sort, rows) = sort_for(&scores.shape, scratch)?;
        let boxes = [scratch.take(rows.total), scratch.take(rows.total)];
        Ok(Self {
            sort,
            rows,
            boxes,
            drops: scratch.take(u64::from(rows.total) * u64::from(words)),
        })
    }
}

fn launch(call: &Call, stream: &Stream) -> Result<()> {
    let ([boxes, scores], [indices, counts]) = (call.inputs(), call.outputs());
    let Layout { sort, rows, boxes: [places, shapes], drops } =
        Layout::new(scores, &mut call.scratch())?;
    stream.fill(indices.elements::<u32>(), count("indices", &indices.shape)?, u8::MAX)?;
    if scores.is_empty() {
        return stream.clear(counts);
    }
    let Settings { threshold, max_boxes, circle } = call.attributes();
    let parameters = Parameters {
        boxes: boxes.floats(),
        scores: scores.floats(),
        total: rows.total,
        length: divisor(rows.per_item),
        threshold,
        max_boxes: max_boxes as u32,
        is_circle: circle,
        // Four passes bring the pairs back to where they started.
        pairs: sort.pairs[0],
        places,
        shapes,
        drops,
        indices: indices.elements(),
        counts: counts.elements(),
    };
    stream.launch(&PACK, Geometry::threads(rows.total), parameters)?;
    sort.run(0..u32::BITS, stream)?;
    stream.launch(&GATHER, Geometry::threads(rows.total), parameters)?;
    stream.launch(
        &COMPARE,
        Geometry::blocks(rows.total.div_ceil(THREADS / LANES), THREADS),
        parameters,
    )?;
    stream.launch(&CHOOSE, Geometry::blocks(rows.items, THREADS), parameters)
}
