use std::array;

use trtmend_kernels::Address;
use trtmend_kernels::voxels::voxelize::{FILL_16, FILL_32, LOCATE, MARK, Parameters};
use trtmend_operators::voxelize::{GRID, OPERATOR, Settings};

use crate::cuda::Stream;
use crate::error::Result;
use crate::plans::steps::{self, Compaction, Rows, Scratch, Sort, divisor};
use crate::plans::{Call, Plan, kernel_for};
use crate::tensor::{Tensor, count};

pub static PLAN: Plan = Plan {
    operator: &OPERATOR.contract,
    workspace_bytes: Some(|_, inputs| Scratch::measure(|it| Layout::new(&inputs[0], it))),
    launch,
};

struct Layout {
    rows: Rows,
    sort: Sort,
    runs: Address,
    first_points: Compaction,
}

impl Layout {
    fn new(points: &Tensor, scratch: &mut Scratch) -> Result<Self> {
        let rows = Rows::of(points)?;
        let sort = Sort::new(rows, scratch.words(rows.total), scratch);
        let runs = scratch.words(rows.total);
        Ok(Self { rows, sort, runs, first_points: Compaction::new(rows, scratch) })
    }
}

fn launch(call: &Call, stream: &Stream) -> Result<()> {
    let (points, [voxels, coords, num_points, num_voxels]) = (&call.inputs[0], call.outputs());
    let Layout { rows, sort, runs, first_points } =
        Layout::new(points, &mut Scratch(call.workspace))?;
    let slots = count("places for points", &voxels.shape[..voxels.shape.len() - 1])?;
    for output in [voxels, coords, num_points] {
        stream.fill(output.address, output.bytes, 0)?;
    }
    if rows.total == 0 {
        return stream.fill(num_voxels.address, num_voxels.bytes, 0);
    }

    let Settings { voxel_size, point_cloud_range, max_num_points, max_voxels } =
        call.attributes.read();
    let lengths =
        GRID.map(|it| it.number(call.attributes).expect("the contract was checked") as u32);
    let mut parameters = Parameters {
        total: rows.total,
        points_per_cloud: divisor(rows.per_item),
        features: divisor(rows.columns),
        max_points: divisor(max_num_points as u32),
        max_voxels: divisor(max_voxels as u32),
        slots,
        least: array::from_fn(|axis| point_cloud_range[axis]),
        voxel_size: array::from_fn(|axis| voxel_size[axis]),
        lengths: lengths.map(divisor),
        cells: lengths.iter().product(),
        points: points.address,
        mask: call.mask(1),
        pairs: sort.pairs[0],
        runs,
        first_points: first_points.kept,
        voxels: voxels.address,
        coords: coords.address,
        num_points: num_points.address,
        num_voxels: num_voxels.address,
    };
    steps::launch(stream, kernel_for(&LOCATE, points), rows.total, parameters)?;
    parameters.pairs = sort.run(0..parameters.cells.ilog2() + 1, stream)?;
    steps::launch(stream, &MARK, rows.total, parameters)?;
    first_points.run(runs, stream)?;
    let fill = if points.floats().is_half { &FILL_16 } else { &FILL_32 };
    steps::launch(stream, fill, slots, parameters)
}
