//! The form that neighbour searches share: how one runs, and its division among blocks.

pub mod kernel;

use trtmend_device::Kernel;
use trtmend_sdk::Rows;
use trtmend_sdk::launch::{Geometry, Result, Scratch, Stream, Tensor, divisor};

use self::kernel::{BySlots, InTree, QUERIES_PER_BLOCK, Search, THREADS_PER_BLOCK};
use crate::common::tree::{FEWEST_POINTS, Planting};

/// Scanning this many points takes one warp about as long as building their tree takes a GPU.
const LONG_SCAN: u64 = 1 << 15;

/// Likewise for a whole GPU, in pairs of a query and a point.
const MANY_PAIRS: u64 = 1 << 27;

/// Whether a search of a cloud of `points` builds a tree for itself, with `queries` in the batch.
pub fn builds_a_tree(points: u64, queries: u64) -> bool {
    points >= LONG_SCAN
        || points >= FEWEST_POINTS.into() && points.saturating_mul(queries) >= MANY_PAIRS
}

type Descent<P> = (Planting, &'static Kernel<InTree<P>>);

/// One search of (batch, point, 3) for (batch, query, 3), with its operator's kernels.
pub struct Searching<'a, P: 'static> {
    pub points: &'a Tensor,
    pub queries: &'a Tensor,
    pub tree: Option<&'a Tensor>,
    pub slots: u32,
    pub scan: &'static BySlots<P>,
    pub descend: &'static BySlots<InTree<P>>,
}

impl<P> Searching<'_, P> {
    pub fn workspace(&self, scratch: &mut Scratch) -> Result<()> {
        self.descent(scratch).map(drop)
    }

    /// If a tree pays. It then does for any larger inputs too, so the workspace covers smaller ones.
    fn descent(&self, scratch: &mut Scratch) -> Result<Option<Descent<P>>> {
        let (points, queries) = (Rows::of(self.points)?.per_item, Rows::of(self.queries)?.total);
        let pays = builds_a_tree(points.into(), queries.into())
            || self.tree.is_some_and(|it| Planting::is_built(self.points, it));
        let kernel = fitting(self.descend, self.slots).filter(|_| pays);
        kernel
            .map(|kernel| Ok((Planting::new(self.points, self.tree, scratch)?, kernel)))
            .transpose()
    }

    pub fn launch(
        &self,
        scratch: &mut Scratch,
        stream: &Stream,
        parameters_for: impl FnOnce(Search) -> P,
    ) -> Result<()> {
        if self.queries.is_empty() {
            return Ok(());
        }
        let (points, queries) = (Rows::of(self.points)?, Rows::of(self.queries)?);
        let blocks_per_cloud = queries.per_item.div_ceil(QUERIES_PER_BLOCK);
        let call = parameters_for(Search {
            points: self.points.floats(),
            queries: self.queries.floats(),
            points_per_cloud: points.per_item,
            queries_per_cloud: queries.per_item,
            blocks_per_cloud: divisor(blocks_per_cloud),
            slots: self.slots,
        });
        let geometry = Geometry::blocks(queries.items * blocks_per_cloud, THREADS_PER_BLOCK);
        if let Some((planting, kernel)) = self.descent(scratch)? {
            return stream.launch(kernel, geometry, InTree { call, tree: planting.run(stream)? });
        }
        let kernel = fitting(self.scan, self.slots).expect("the contract allows no more slots");
        stream.launch(kernel, geometry, call)
    }
}

fn fitting<P>(kernels: &BySlots<P>, slots: u32) -> Option<&Kernel<P>> {
    kernels.iter().find(|(most_slots, _)| slots <= *most_slots).map(|(_, kernel)| kernel)
}
