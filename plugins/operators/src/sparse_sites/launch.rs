use trtmend_sdk::launch::{Call, Geometry, Plan, Result, Scratch, Stream, Tensor, count, divisor};
use trtmend_sdk::{Compaction, Rows, Sort};

use super::Settings;
use super::kernel::{EMIT, MARK, MODULE, Parameters, REACH};
use crate::common::sparse;
use crate::sort::sort_for;

pub static PLAN: Plan = Plan::new(&[&MODULE, Sort::MODULE, Compaction::MODULE], launch).workspace(
    |attributes, inputs, scratch| Layout::new(&attributes.read(), &inputs[0], scratch).map(drop),
);

struct Layout {
    steps: [i32; 3],
    candidates: Rows,
    sort: Sort,
    marked: Compaction,
}

impl Layout {
    fn new(settings: &Settings, coordinates: &Tensor, scratch: &mut Scratch) -> Result<Self> {
        let Settings { kernel, stride, dilation, transposed, .. } = settings;
        let steps = [0, 1, 2].map(|axis| match transposed {
            true => kernel[axis],
            false => (kernel[axis] - 1) * dilation[axis] / stride[axis] + 1,
        });
        let each = steps.iter().product::<i64>() as u64;
        let total = count("sites that the inputs reach", &[coordinates.shape[0], each])?;
        let (sort, candidates) = sort_for(&[1, total.into()], scratch)?;
        let marked = Compaction::new(candidates, scratch);
        Ok(Self { steps: steps.map(|it| it as i32), candidates, sort, marked })
    }
}

fn launch(call: &Call, stream: &Stream) -> Result<()> {
    let ([coordinates, room], [sites, total]) = (call.inputs(), call.outputs());
    let (settings, capacity): (Settings, _) = (call.attributes(), count("sites", &room.shape)?);
    let Layout { steps, candidates, sort, marked } =
        Layout::new(&settings, coordinates, &mut call.scratch())?;
    if coordinates.is_empty() {
        stream.fill(sites.elements::<u32>(), 4 * u64::from(capacity), u8::MAX)?;
        return stream.clear(total);
    }
    let Settings { grid, output_grid, kernel, stride, padding, dilation, transposed } = settings;
    let cells = output_grid.iter().product::<i64>() as u32;
    let mut parameters = Parameters {
        coordinates: coordinates.indices(),
        grid: sparse::grid(&grid),
        output_grid: sparse::grid(&output_grid),
        window: sparse::window([&kernel, &stride, &padding, &dilation]),
        is_transposed: transposed,
        steps,
        each: divisor(steps.iter().product::<i32>() as u32),
        candidates: candidates.total,
        cells,
        pairs: sort.pairs[0],
        marked: marked.kept,
        capacity,
        sites: sites.elements(),
        count: total.elements(),
    };
    stream.launch(&REACH, Geometry::threads(candidates.total), parameters)?;
    parameters.pairs = sort.run(0..cells.ilog2() + 1, stream)?;
    stream.launch(&MARK, Geometry::threads(candidates.total), parameters)?;
    marked.run(parameters.pairs.rows, stream)?;
    stream.launch(&EMIT, Geometry::threads(capacity.max(1)), parameters)
}
