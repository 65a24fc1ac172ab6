use trtmend_device::Global;
use trtmend_sdk::launch::{Call, Geometry, Plan, Result, Scratch, Stream, Tensor, count, divisor};

use super::kernel::{
    self, Combine, Convert, ELEMENTS_PER_THREAD, HIGHEST_NAN, LOWEST_NAN, MODULE, ROWS_PER_THREAD,
};
use super::{Reduction, Settings};

pub static PLAN: Plan = Plan::new(&[&MODULE], launch)
    .workspace(|_, inputs, scratch| totals(&inputs[0], scratch).map(drop));

/// Where the float32 results of `tensor` are gathered.
fn totals(tensor: &Tensor, scratch: &mut Scratch) -> Result<Global<f32>> {
    let elements = count("elements of data", &tensor.shape)?;
    Ok(if tensor.is_half() { scratch.take(elements) } else { tensor.elements() })
}

fn launch(call: &Call, stream: &Stream) -> Result<()> {
    let ([data, indices, updates], [output]) = (call.inputs(), call.outputs());
    if output.is_empty() {
        return Ok(());
    }
    count("elements of updates", &updates.shape)?;
    let totals = totals(output, &mut call.scratch())?;
    let (rows, update_rows) = (data.shape[0] as u32, updates.shape[0] as u32);
    let columns = data.shape[1..].iter().product::<u64>() as u32;
    let Settings { reduction } = call.attributes();
    let (kernel, nan) = match reduction {
        Reduction::Add => (&kernel::SUM, HIGHEST_NAN),
        Reduction::Mul => (&kernel::PRODUCT, HIGHEST_NAN),
        Reduction::Max => (&kernel::MAXIMUM, HIGHEST_NAN),
        Reduction::Min => (&kernel::MINIMUM, LOWEST_NAN),
    };
    let convert = |from, to| {
        let elements = rows * columns;
        let threads = elements.div_ceil(ELEMENTS_PER_THREAD);
        stream.launch(
            &kernel::CONVERT,
            Geometry::threads(threads),
            Convert { elements, nan, from, to },
        )
    };

    convert(data.floats(), totals.into())?;
    let combine = Combine {
        threads: update_rows.div_ceil(ROWS_PER_THREAD) * columns,
        columns: divisor(columns),
        rows,
        update_rows,
        indices: indices.indices(),
        updates: updates.floats(),
        totals,
    };
    stream.launch(kernel, Geometry::threads(combine.threads), combine)?;
    if output.is_half() { convert(totals.into(), output.floats()) } else { Ok(()) }
}
