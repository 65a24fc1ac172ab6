use std::array;

use trtmend_contract::{Attributes, Element};
use trtmend_kernels::voxels::compact::Kept;
use trtmend_kernels::voxels::create_voxel_grid::{
    self as kernels, CHANNELS_PER_THREAD, Claim, Paint,
};
use trtmend_kernels::{Address, Kernel};
use trtmend_operators::create_voxel_grid::{MOST_AXES, OPERATOR, Settings};

use crate::cuda::Stream;
use crate::error::Result;
use crate::plans::steps::{self, Compaction, Rows, Scratch, WORD_BYTES, divisor};
use crate::plans::{Call, Plan};
use crate::tensor::{Tensor, count};

pub static PLAN: Plan = Plan {
    operator: &OPERATOR.contract,
    workspace_bytes: Some(|attributes, inputs| {
        Scratch::measure(|scratch| Layout::new(attributes, inputs, scratch))
    }),
    launch,
};

const WIDEST_STORE: u64 = 16;

struct Layout {
    features: Rows,
    indices: Rows,
    cells_per_item: u32,
    cells: u32,
    owners: Address,
    kept_features: Compaction,
    kept_indices: Compaction,
}

impl Layout {
    fn new(attributes: &Attributes, inputs: &[Tensor], scratch: &mut Scratch) -> Result<Self> {
        let (features, indices) = (Rows::of(&inputs[0])?, Rows::of(&inputs[1])?);
        let cells_per_item =
            attributes.read::<Settings>().grid_shape.iter().product::<i64>() as u32;
        let cells = count("cells in the batch", &[features.items.into(), cells_per_item.into()])?;
        Ok(Self {
            features,
            indices,
            cells_per_item,
            cells,
            owners: scratch.words(cells),
            kept_features: Compaction::new(features, scratch),
            kept_indices: Compaction::new(indices, scratch),
        })
    }
}

fn launch(call: &Call, stream: &Stream) -> Result<()> {
    if call.outputs[0].bytes == 0 {
        return Ok(());
    }
    let layout = Layout::new(call.attributes, call.inputs, &mut Scratch(call.workspace))?;
    let (painter, paint) = painting(call, &layout)?;
    stream.fill(layout.owners, u64::from(layout.cells) * WORD_BYTES, 0)?;
    let kept = |compaction: &Compaction, input| match call.mask(input) {
        0 => Ok(Kept { rows: 0, totals: 0 }),
        mask => compaction.run(mask, stream).map(|()| compaction.kept),
    };

    let (features, indices) = (layout.features, layout.indices);
    let pairs = features.per_item.min(indices.per_item);
    let Settings { grid_shape: lengths, wrap_negative, .. } = call.attributes.read();
    let length = |axis: usize| lengths.get(axis).map_or(0, |&it| it as u32);
    let claim = Claim {
        threads: features.items * pairs,
        pairs: divisor(pairs),
        feature_rows: features.per_item,
        index_rows: indices.per_item,
        columns: indices.columns,
        cells: layout.cells_per_item,
        grid_shape: array::from_fn::<_, MOST_AXES, _>(length),
        wraps_negative: wrap_negative,
        indices: call.inputs[1].indices(),
        kept_features: kept(&layout.kept_features, 2)?,
        kept_indices: kept(&layout.kept_indices, 3)?,
        owners: layout.owners,
    };
    steps::launch(stream, &kernels::CLAIM, claim.threads, claim)?;
    steps::launch(stream, painter, paint.threads, paint)
}

/// The kernel with the widest stores that the lengths and the addresses allow.
fn painting(call: &Call, layout: &Layout) -> Result<(&'static Kernel<Paint>, Paint)> {
    let (features, grid) = (call.inputs[0].address, call.outputs[0].address);
    let is_half = call.inputs[0].element == Element::Float16;
    let element_bytes = if is_half { 2 } else { 4 };
    let (channels, plane) = (u64::from(layout.features.columns), u64::from(layout.cells_per_item));

    let (kernel, threads, row_words, plane_stores);
    if call.attributes.read::<Settings>().channels_first {
        let is_wide = (grid | (plane * element_bytes)).is_multiple_of(WIDEST_STORE);
        kernel = match (is_wide, is_half) {
            (true, true) => &kernels::WIDE_PLANES_16,
            (true, false) => &kernels::WIDE_PLANES_32,
            (false, true) => &kernels::PLANES_16,
            (false, false) => &kernels::PLANES_32,
        };
        plane_stores = if is_wide { plane * element_bytes / WIDEST_STORE } else { plane };
        row_words = channels;
        let shares = channels.div_ceil(CHANNELS_PER_THREAD.into());
        threads = [u64::from(layout.features.items) * shares, plane_stores];
    } else {
        let row_bytes = channels * element_bytes;
        let word_bytes;
        (kernel, word_bytes) = match features | grid | row_bytes {
            all if all.is_multiple_of(WIDEST_STORE) => (&kernels::ROWS_128, WIDEST_STORE),
            all if all.is_multiple_of(WORD_BYTES) => (&kernels::ROWS_32, WORD_BYTES),
            _ => (&kernels::ROWS_16, element_bytes),
        };
        (row_words, plane_stores) = (row_bytes / word_bytes, 0);
        threads = [layout.cells.into(), row_words];
    }
    let paint = Paint {
        threads: count("stores into the grid", &threads)?,
        row_words: divisor(row_words as u32),
        plane_stores: divisor(plane_stores as u32),
        features,
        owners: layout.owners,
        grid,
    };
    Ok((kernel, paint))
}
