use trtmend_contract::Element;
use trtmend_kernels::Address;
use trtmend_kernels::voxels::THREADS;
use trtmend_kernels::voxels::fixed_shape_unique::{
    EMIT, MARK, MEASURE, MEASURED_PER_THREAD, Number, PACK, Parameters,
};
use trtmend_operators::fixed_shape_unique::OPERATOR;

use crate::cuda::Stream;
use crate::error::Result;
use crate::plans::steps::{self, Compaction, Rows, Scratch, Sort, WORD_BYTES, blocks, divisor};
use crate::plans::{Call, Plan};
use crate::tensor::{Tensor, count, count_up_to};

pub static PLAN: Plan = Plan {
    operator: &OPERATOR.contract,
    workspace_bytes: Some(|_, inputs| Scratch::measure(|it| Layout::new(&inputs[0], it))),
    launch,
};

/// Every word of a row adds nine launches.
const MOST_COLUMNS: u32 = 4096;

const RANGE_WORDS: u32 = 4;

struct Layout {
    rows: Rows,
    elements: u32,
    ranges: Address,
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
        (sort.key_bits, sort.lengths) = (scratch.words(1_u32), unmasked.kept.totals);
        let ranges = scratch.words(columns * RANGE_WORDS);
        Ok(Self { rows, elements, ranges, unmasked, sort, marked: Compaction::new(rows, scratch) })
    }
}

fn launch(call: &Call, stream: &Stream) -> Result<()> {
    let (tensor, [unique, valid]) = (&call.inputs[0], call.outputs());
    if tensor.bytes == 0 {
        return Ok(());
    }
    let Layout { rows, elements, ranges, unmasked, sort, marked } =
        Layout::new(tensor, &mut Scratch(call.workspace))?;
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
        rows: tensor.address,
        kept: unmasked.kept.totals,
        ranges,
        key_bits: sort.key_bits,
        sorted: sort.pairs,
        // Once the rows are sorted, nothing reads their keys.
        marks: sort.pairs[0].keys,
        marked: marked.kept,
        unique: unique.address,
        valid: valid.address,
    };

    unmasked.run(call.mask(1), stream)?;
    stream.fill(ranges, u64::from(rows.columns * RANGE_WORDS) * WORD_BYTES, 0)?;
    let measuring = blocks(rows.total.div_ceil(THREADS * MEASURED_PER_THREAD), rows.columns);
    stream.launch(&MEASURE, measuring, parameters)?;
    for word in 0..rows.columns * words_per_column {
        steps::launch(stream, &PACK, rows.total, Parameters { word, ..parameters })?;
        sort.run(word * u32::BITS..(word + 1) * u32::BITS, stream)?;
    }
    steps::launch(stream, &MARK, rows.total, parameters)?;
    marked.run(parameters.marks, stream)?;
    steps::launch(stream, &EMIT, elements, parameters)
}
