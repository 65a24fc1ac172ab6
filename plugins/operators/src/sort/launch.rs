use trtmend_sdk::contract::Element;
use trtmend_sdk::launch::{Call, Geometry, Plan, Result, Scratch, Stream, count, divisor};
use trtmend_sdk::{Rows, Sort};

use super::Settings;
use super::kernel::{EMIT, Key, MODULE, PACK, Parameters};

pub static PLAN: Plan = Plan::new(&[&MODULE, Sort::MODULE], launch)
    .workspace(|_, inputs, scratch| sort_for(&inputs[0].shape, scratch).map(drop));

/// A sort of each row of a matrix of this shape.
pub fn sort_for(shape: &[u64], scratch: &mut Scratch) -> Result<(Sort, Rows)> {
    let rows = Rows {
        items: count("rows", &shape[..1])?,
        per_item: count("keys in a row", &shape[1..])?,
        total: count("keys", shape)?,
        columns: 1,
    };
    Ok((Sort::new(rows, scratch.take(rows.total), scratch), rows))
}

fn launch(call: &Call, stream: &Stream) -> Result<()> {
    let ([keys], [sorted, indices]) = (call.inputs(), call.outputs());
    if keys.is_empty() {
        return Ok(());
    }
    let ((sort, rows), Settings { descending }) =
        (sort_for(&keys.shape, &mut call.scratch())?, call.attributes());
    let key = match keys.element {
        Element::Float32 => Key::Float32,
        Element::Float16 => Key::Float16,
        Element::Int64 => Key::Int64,
        _ => Key::Int32,
    };
    let parameters = Parameters {
        total: rows.total,
        length: divisor(rows.per_item),
        key,
        flip: if descending { u32::MAX } else { 0 },
        is_upper: false,
        keys: keys.start().cast(),
        // Four passes bring the pairs back to where they started.
        pairs: sort.pairs[0],
        sorted: sorted.start().cast(),
        indices: indices.elements(),
    };
    let each_key = Geometry::threads(rows.total);
    for word in 0..if key == Key::Int64 { 2 } else { 1 } {
        stream.launch(&PACK, each_key, Parameters { is_upper: word == 1, ..parameters })?;
        sort.run(word * u32::BITS..(word + 1) * u32::BITS, stream)?;
    }
    stream.launch(&EMIT, each_key, parameters)
}
