use trtmend_kernels::Floats;
use trtmend_kernels::voxels::scatter_reduce::{
    self as kernels, Combine, Convert, ELEMENTS_PER_THREAD, HIGHEST_NAN, LOWEST_NAN,
    ROWS_PER_THREAD,
};
use trtmend_operators::scatter_reduce::{OPERATOR, Reduction, Settings};

use crate::cuda::Stream;
use crate::error::Result;
use crate::plans::steps::{self, Scratch, divisor};
use crate::plans::{Call, Plan};
use crate::tensor::{Tensor, count};

pub static PLAN: Plan = Plan {
    operator: &OPERATOR.contract,
    workspace_bytes: Some(|_, inputs| Scratch::measure(|scratch| totals(&inputs[0], scratch))),
    launch,
};

/// Where the float32 results of `tensor` are gathered.
fn totals(tensor: &Tensor, scratch: &mut Scratch) -> Result<Floats> {
    let elements = count("elements of data", &tensor.shape)?;
    let address = if tensor.floats().is_half { scratch.words(elements) } else { tensor.address };
    Ok(Floats { address, is_half: false })
}

fn launch(call: &Call, stream: &Stream) -> Result<()> {
    let ([data, indices, updates], [output]) = (call.inputs(), call.outputs());
    if output.bytes == 0 {
        return Ok(());
    }
    count("elements of updates", &updates.shape)?;
    let totals = totals(output, &mut Scratch(call.workspace))?;
    let (rows, update_rows) = (data.shape[0] as u32, updates.shape[0] as u32);
    let columns = data.shape[1..].iter().product::<u64>() as u32;
    let (kernel, nan) = match call.attributes.read::<Settings>().reduction {
        Reduction::Add => (&kernels::SUM, HIGHEST_NAN),
        Reduction::Mul => (&kernels::PRODUCT, HIGHEST_NAN),
        Reduction::Max => (&kernels::MAXIMUM, HIGHEST_NAN),
        Reduction::Min => (&kernels::MINIMUM, LOWEST_NAN),
    };
    let convert = |from, to| {
        let elements = rows * columns;
        let threads = elements.div_ceil(ELEMENTS_PER_THREAD);
        steps::launch(stream, &kernels::CONVERT, threads, Convert { elements, nan, from, to })
    };

    convert(data.floats(), totals)?;
    let combine = Combine {
        threads: update_rows.div_ceil(ROWS_PER_THREAD) * columns,
        columns: divisor(columns),
        rows,
        update_rows,
        indices: indices.indices(),
        updates: updates.floats(),
        totals: totals.address,
    };
    steps::launch(stream, kernel, combine.threads, combine)?;
    if output.floats().is_half { convert(totals, output.floats()) } else { Ok(()) }
}
