use std::array;

use trtmend_device::rows::Kept;
use trtmend_device::{Global, Kernel};
use trtmend_sdk::launch::{Call, Geometry, Plan, Result, Scratch, Stream, Tensor, count, divisor};
use trtmend_sdk::{Compaction, Rows};

use super::kernel::{self, CHANNELS_PER_THREAD, Claim, MODULE, Paint};
use super::{MOST_AXES, Settings};

pub static PLAN: Plan =
    Plan::new(&[&MODULE, Compaction::MODULE], launch).workspace(|attributes, inputs, scratch| {
        Layout::new(&attributes.read(), inputs, scratch).map(drop)
    });

const WIDEST_STORE: u64 = 16;

struct Layout {
    features: Rows,
    indices: Rows,
    cells_per_item: u32,
    cells: u32,
    owners: Global<u32>,
    kept_features: Compaction,
    kept_indices: Compaction,
}

impl Layout {
    fn new(settings: &Settings, inputs: &[Tensor], scratch: &mut Scratch) -> Result<Self> {
        let (features, indices) = (Rows::of(&inputs[0])?, Rows::of(&inputs[1])?);
        let cells_per_item = settings.grid_shape.iter().product::<i64>() as u32;
        let cells = count("cells in the batch", &[features.items.into(), cells_per_item.into()])?;
        Ok(Self {
            features,
            indices,
            cells_per_item,
            cells,
            owners: scratch.take(cells),
            kept_features: Compaction::new(features, scratch),
            kept_indices: Compaction::new(indices, scratch),
        })
    }
}

/// Picks the kernel with the widest stores that the lengths and the addresses allow.
fn launch(call: &Call, stream: &Stream) -> Result<()> {
    let ([features], [grid]) = (call.inputs(), call.outputs());
    if grid.is_empty() {
        return Ok(());
    }
    let settings = call.attributes();
    let layout = Layout::new(&settings, call.inputs, &mut call.scratch())?;
    let painting = Painting { call, stream, settings, layout };
    if painting.settings.channels_first {
        let plane_bytes = u64::from(painting.layout.cells_per_item) * grid.element_bytes();
        let is_wide = (grid.start().address() | plane_bytes).is_multiple_of(WIDEST_STORE);
        let stores = plane_bytes / if is_wide { WIDEST_STORE } else { grid.element_bytes() };
        return match (is_wide, grid.is_half()) {
            (true, true) => painting.planes(&kernel::WIDE_PLANES_16, stores),
            (true, false) => painting.planes(&kernel::WIDE_PLANES_32, stores),
            (false, true) => painting.planes(&kernel::PLANES_16, stores),
            (false, false) => painting.planes(&kernel::PLANES_32, stores),
        };
    }
    let row_bytes = u64::from(painting.layout.features.columns) * grid.element_bytes();
    match features.start().address() | grid.start().address() | row_bytes {
        all if all.is_multiple_of(WIDEST_STORE) => painting.rows(&kernel::ROWS_128, row_bytes),
        all if all.is_multiple_of(4) => painting.rows(&kernel::ROWS_32, row_bytes),
        _ => painting.rows(&kernel::ROWS_16, row_bytes),
    }
}

struct Painting<'a> {
    call: &'a Call<'a>,
    stream: &'a Stream<'a>,
    settings: Settings,
    layout: Layout,
}

impl Painting<'_> {
    fn planes<W>(&self, painter: &Kernel<Paint<W>>, plane_stores: u64) -> Result<()> {
        let Rows { items, columns, .. } = self.layout.features;
        let shares = u64::from(items) * u64::from(columns.div_ceil(CHANNELS_PER_THREAD));
        self.run(painter, [shares, plane_stores], columns, plane_stores as u32)
    }

    fn rows<W>(&self, painter: &Kernel<Paint<W>>, row_bytes: u64) -> Result<()> {
        let row_words = row_bytes / size_of::<W>() as u64;
        self.run(painter, [self.layout.cells.into(), row_words], row_words as u32, 0)
    }

    fn run<W>(
        &self,
        painter: &Kernel<Paint<W>>,
        threads: [u64; 2],
        row_words: u32,
        plane_stores: u32,
    ) -> Result<()> {
        let paint = Paint {
            threads: count("stores into the grid", &threads)?,
            row_words: divisor(row_words),
            plane_stores: divisor(plane_stores),
            features: self.call.inputs[0].start().cast(),
            owners: self.layout.owners,
            grid: self.call.outputs[0].start().cast(),
        };
        self.claim()?;
        self.stream.launch(painter, Geometry::threads(paint.threads), paint)
    }

    /// Finds the owner of each cell.
    fn claim(&self) -> Result<()> {
        let Self { call, stream, settings, layout } = self;
        stream.fill(layout.owners, layout.cells, 0)?;
        let kept = |compaction: &Compaction, input| match call.mask(input) {
            mask if mask.is_null() => Ok(Kept { rows: Global::NULL, totals: Global::NULL }),
            mask => compaction.run(mask, stream).map(|()| compaction.kept),
        };
        let (features, indices) = (layout.features, layout.indices);
        let pairs = features.per_item.min(indices.per_item);
        let length = |axis: usize| settings.grid_shape.get(axis).map_or(0, |&it| it as u32);
        let claim = Claim {
            threads: features.items * pairs,
            pairs: divisor(pairs),
            feature_rows: features.per_item,
            index_rows: indices.per_item,
            columns: indices.columns,
            cells: layout.cells_per_item,
            grid_shape: array::from_fn::<_, MOST_AXES, _>(length),
            wraps_negative: settings.wrap_negative,
            indices: call.inputs[1].indices(),
            kept_features: kept(&layout.kept_features, 2)?,
            kept_indices: kept(&layout.kept_indices, 3)?,
            owners: layout.owners,
        };
        stream.launch(&kernel::CLAIM, Geometry::threads(claim.threads), claim)
    }
}
