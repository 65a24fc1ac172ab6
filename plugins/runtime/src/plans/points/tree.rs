//! Builds the spatial index of a batch of clouds in the workspace.

use trtmend_kernels::points::tree::{
    AXIS_BITS, BOUNDS_WORDS, BUILD, ENTRY_WORDS, FAN_OUT, LOCATE, POINTS_PER_BRANCH, Parameters,
    Tree,
};

use crate::cuda::{Geometry, Stream};
use crate::error::Result;
use crate::plans::steps::{Rows, Scratch, Sort, divisor};
use crate::tensor::{Tensor, count};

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
        let sort = Sort::new(rows, scratch.words(rows.total), scratch);
        let tree = Tree {
            entries: scratch.words(entries * u64::from(ENTRY_WORDS)),
            leaves: scratch.words(u64::from(leaves) * u64::from(BOUNDS_WORDS)),
            branches: scratch.words(branches * BOUNDS_WORDS),
            branches_per_cloud: divisor(branches_per_cloud),
        };
        let (points, pairs) = (points.floats(), sort.pairs[0]);
        let parameters = Parameters { points, points_per_cloud: rows.per_item, pairs, tree };
        Ok(Self { sort, parameters, branches, entries })
    }

    /// There must be at least one point.
    pub fn run(&self, stream: &Stream) -> Result<Tree> {
        let geometry =
            Geometry { blocks: [self.branches, 1, 1], threads_per_block: POINTS_PER_BRANCH };
        stream.launch(&LOCATE, geometry, self.parameters)?;
        let pairs = self.sort.run(0..3 * AXIS_BITS, stream)?;
        stream.launch(&BUILD, geometry, Parameters { pairs, ..self.parameters })?;
        Ok(self.parameters.tree)
    }
}
