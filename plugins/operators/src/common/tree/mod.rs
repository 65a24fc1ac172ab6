//! A spatial index of large clouds, built anew in each call.

pub mod kernel;

use trtmend_sdk::launch::{Geometry, Result, Scratch, Stream, Tensor, count, divisor};
use trtmend_sdk::{Rows, Sort};

use self::kernel::{AXIS_BITS, BUILD, FAN_OUT, LOCATE, POINTS_PER_BRANCH, Parameters, Tree};

/// Builds the trees of a batch in the workspace, with the kernels of this module and of the sort.
pub struct Planting {
    sort: Sort,
    parameters: Parameters,
    branches: u32,
    /// Those of all clouds, padding included.
    pub entries: u64,
}

impl Planting {
    pub fn new(points: &Tensor, scratch: &mut Scratch) -> Result<Self> {
        let rows = Rows::of(points)?;
        let branches_per_cloud = rows.per_item.div_ceil(POINTS_PER_BRANCH);
        let leaves = [rows.items, branches_per_cloud, FAN_OUT].map(u64::from);
        let leaves = count("points in the batch", &leaves)?;
        let (branches, entries) = (leaves / FAN_OUT, u64::from(leaves) * u64::from(FAN_OUT));
        let sort = Sort::new(rows, scratch.take(rows.total), scratch);
        let tree = Tree {
            entries: scratch.take(entries),
            leaves: scratch.take(leaves),
            branches: scratch.take(branches),
            branches_per_cloud: divisor(branches_per_cloud),
        };
        let (points, pairs) = (points.floats(), sort.pairs[0]);
        let parameters = Parameters { points, points_per_cloud: rows.per_item, pairs, tree };
        Ok(Self { sort, parameters, branches, entries })
    }

    /// There must be at least one point.
    pub fn run(&self, stream: &Stream) -> Result<Tree> {
        let geometry = Geometry::blocks(self.branches, POINTS_PER_BRANCH);
        stream.launch(&LOCATE, geometry, self.parameters)?;
        let pairs = self.sort.run(0..3 * AXIS_BITS, stream)?;
        stream.launch(&BUILD, geometry, Parameters { pairs, ..self.parameters })?;
        Ok(self.parameters.tree)
    }
}
