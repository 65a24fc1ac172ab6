use std::array;

use trtmend_device::{Global, Module};
use trtmend_sdk::launch::{
    Call, Geometry, Plan, Result, Scalar, Scratch, Stream, Tensor, count, divisor,
};
use trtmend_sdk::{Compaction, Rows, Sort};

use super::kernel::{FLOAT16, FLOAT32, MARK, MODULE, Marking, Parameters, Voxelizers};
use super::{GRID, Settings};

const MODULES: &[&Module] = &[&MODULE, Sort::MODULE, Compaction::MODULE];

pub static PLAN: Plan = Plan::new(MODULES, |call, stream| match call.inputs[0].is_half() {
    true => launch(&FLOAT16, call, stream),
    false => launch(&FLOAT32, call, stream),
})
.workspace(|_, inputs, scratch| Layout::new(&inputs[0], scratch).map(drop));

struct Layout {
    rows: Rows,
    sort: Sort,
    runs: Global<u32>,
    first_points: Compaction,
}

impl Layout {
    fn new(points: &Tensor, scratch: &mut Scratch) -> Result<Self> {
        let rows = Rows::of(points)?;
        let sort = Sort::new(rows, scratch.take(rows.total), scratch);
        let runs = scratch.take(rows.total);
        Ok(Self { rows, sort, runs, first_points: Compaction::new(rows, scratch) })
    }
}

fn launch<T: Scalar>(kernels: &Voxelizers<T>, call: &Call, stream: &Stream) -> Result<()> {
    let ([points], [voxels, coords, num_points, num_voxels]) = (call.inputs(), call.outputs());
    let Layout { rows, sort, runs, first_points } = Layout::new(points, &mut call.scratch())?;
    let slots = count("places for points", &voxels.shape[..voxels.shape.len() - 1])?;
    for output in [voxels, coords, num_points] {
        stream.clear(output)?;
    }
    if rows.total == 0 {
        return stream.clear(num_voxels);
    }

    let settings: Settings = call.attributes();
    let lengths =
        GRID.map(|it| it.number(call.attributes).expect("the contract was checked") as u32);
    let mut parameters = Parameters {
        total: rows.total,
        points_per_cloud: divisor(rows.per_item),
        features: divisor(rows.columns),
        max_points: divisor(settings.max_num_points as u32),
        max_voxels: divisor(settings.max_voxels as u32),
        slots,
        least: array::from_fn(|axis| settings.point_cloud_range[axis]),
        voxel_size: array::from_fn(|axis| settings.voxel_size[axis]),
        lengths: lengths.map(divisor),
        cells: lengths.iter().product(),
        points: points.elements(),
        mask: call.mask(1),
        pairs: sort.pairs[0],
        runs,
        first_points: first_points.kept,
        voxels: voxels.elements(),
        coords: coords.elements(),
        num_points: num_points.elements(),
        num_voxels: num_voxels.elements(),
    };
    stream.launch(&kernels.locate, Geometry::threads(rows.total), parameters)?;
    parameters.pairs = sort.run(0..parameters.cells.ilog2() + 1, stream)?;
    let Parameters { total, points_per_cloud, cells, pairs, .. } = parameters;
    let marking = Marking { total, points_per_cloud, cells, pairs, runs };
    stream.launch(&MARK, Geometry::threads(total), marking)?;
    first_points.run(runs, stream)?;
    stream.launch(&kernels.fill, Geometry::threads(slots), parameters)
}
