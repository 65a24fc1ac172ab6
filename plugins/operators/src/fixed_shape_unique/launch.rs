use trtmend_device::Global;
use trtmend_sdk::contract::{Attributes, Element};
use trtmend_sdk::launch::{
    Call, Geometry, Plan, Result, Scratch, Stream, Tensor, count, count_up_to, divisor,
};
use trtmend_sdk::{Compaction, Rows, Sort};

use super::kernel::{EMIT, MARK, MEASURE, MEASURED_PER_THREAD, MODULE, Number, PACK, Parameters};

pub static PLAN: Plan = Plan::new(&[&MODULE, Sort::MODULE, Compaction::MODULE], |call, stream| {
    run(call, stream).map(drop)
})
.workspace(workspace);

pub fn workspace(_: &Attributes, inputs: &[Tensor], scratch: &mut Scratch) -> Result<()> {
    Layout::new(&inputs[0], scratch).map(drop)
}

/// Every word of a row adds nine launches.
const MOST_COLUMNS: u32 = 4096;

struct Layout {
    rows: Rows,
    elements: u32,
    ranges: Global<u64>,
    unmasked: Compaction,
    sort: Sort,
    marked: Compaction,
}

impl Layout {
    fn new(tensor: &Tensor, scratch: &mut Scratch) -> Result<Self> {
        let columns = count_up_to(MOST_COLUMNS, "columns", &tensor.shape[1..])?;
        let (rows, elements) = (Rows::of(tensor)?, count("elements", &tensor.shape)?);
        let unmasked = Compaction::new(rows, scratch);
        let mut sort = Sort::new(rows, unmasked.kept.rows, scratch);
        (sort.key_bits, sort.lengths) = (scratch.take(1_u32), unmasked.kept.totals);
        let ranges = scratch.take(2 * columns);
        Ok(Self { rows, elements, ranges, unmasked, sort, marked: Compaction::new(rows, scratch) })
    }
}

/// Writes the first two outputs. Unless there are no rows, it gives what its kernels were given.
pub fn run(call: &Call, stream: &Stream) -> Result<Option<Parameters>> {
    let ([tensor], unique, valid) = (call.inputs(), &call.outputs[0], &call.outputs[1]);
    if tensor.is_empty() {
        return Ok(None);
    }
    let Layout { rows, elements, ranges, unmasked, sort, marked } =
        Layout::new(tensor, &mut call.scratch())?;
    let (number, words_per_column) = match tensor.element {
        Element::Int32 => (Number::Int32, 1),
        Element::Int64 => (Number::Int64, 2),
        _ => (Number::Float32, 1),
    };
    let parameters = Parameters {
        length: rows.total,
        columns: divisor(rows.columns),
        number,
        word: 0,
        rows: tensor.start().cast(),
        kept: unmasked.kept.totals,
        ranges,
        key_bits: sort.key_bits,
        sorted: sort.pairs,
        // Once the rows are sorted, nothing reads their keys.
        marks: sort.pairs[0].keys,
        marked: marked.kept,
        unique: unique.start().cast(),
        valid: valid.elements(),
    };

    unmasked.run(call.mask(1), stream)?;
    stream.fill(ranges, 2 * rows.columns, 0)?;
    let measuring = Geometry::threads(rows.total.div_ceil(MEASURED_PER_THREAD)).times(rows.columns);
    stream.launch(&MEASURE, measuring, parameters)?;
    for word in 0..rows.columns * words_per_column {
        stream.launch(&PACK, Geometry::threads(rows.total), Parameters { word, ..parameters })?;
        sort.run(word * u32::BITS..(word + 1) * u32::BITS, stream)?;
    }
    stream.launch(&MARK, Geometry::threads(rows.total), parameters)?;
    marked.run(parameters.marks, stream)?;
    stream.launch(&EMIT, Geometry::threads(elements), parameters)?;
    Ok(Some(parameters))
}
