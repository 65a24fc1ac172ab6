//! A spatial index of large clouds, which a call builds for itself or is given.

pub mod kernel;

use trtmend_device::Global;
use trtmend_sdk::contract::Extent::{self, Fixed};
use trtmend_sdk::contract::{Element, Filler, Input};
use trtmend_sdk::ir::graph::Element::Int32;
use trtmend_sdk::launch::{Geometry, Result, Scratch, Stream, Tensor, count, divisor};
use trtmend_sdk::{Builder, Expr, Rows, Sort};

use self::kernel::{AXIS_BITS, BUILD, FAN_OUT, LOCATE, POINTS_PER_BRANCH, Parameters, Tree};
use crate::common::points::{B, N};

/// Below this, a descent saves too little over a scan, however many queries there are.
pub const FEWEST_POINTS: u32 = 1 << 12;

/// A branch's entries, its leaves' boxes and its own, in 32-bit words.
const WORDS_PER_BRANCH: i64 = 4 * POINTS_PER_BRANCH as i64 + 8 * (FAN_OUT as i64 + 1);
const BRANCHES: Extent =
    N.plus(&Fixed(POINTS_PER_BRANCH as i64 - 1)).over(&Fixed(POINTS_PER_BRANCH as i64));

/// The result of `PointTree`.
pub const SHAPE: &[Extent] = &[B, BRANCHES.times(&Fixed(WORDS_PER_BRANCH))];
pub const INPUT: Input = Input::new("tree", "The `PointTree` of `points`.", &[Element::Int32]);

/// As [`INPUT`]. Left out, it has the shape (B), and the operator builds any tree that it needs.
pub const fn optional(points: usize) -> Input {
    INPUT.or(Filler { value: 0, like: points, axes: [0, 1] })
}

/// What stands for a tree in standard operators, where no search reads it.
pub fn zeros<'b>(b: &'b Builder, points: Expr<'b>) -> Expr<'b> {
    let per_branch = i64::from(POINTS_PER_BRANCH);
    let words = (points.length(1) + (per_branch - 1)) / per_branch * WORDS_PER_BRANCH;
    b.scalar(0).cast(Int32).expand(b.concat(&[points.length(0), words]))
}

/// The trees of a batch, and what it takes to build them with this module's kernels and the sort's.
pub struct Planting {
    tree: Tree,
    /// `None` if `PointTree` has built them.
    work: Option<(Sort, Parameters)>,
    branches: u32,
    /// Those of all clouds, padding included.
    pub entries: u64,
}

impl Planting {
    /// The trees in `shared`, if it holds any, or else new ones in the workspace.
    pub fn new(points: &Tensor, shared: Option<&Tensor>, scratch: &mut Scratch) -> Result<Self> {
        match shared.filter(|it| Self::is_built(points, it)) {
            Some(shared) => Self::at(points, |_| shared.start()),
            None => Self::at(points, |bytes| scratch.take(bytes))?.with_work(points, scratch),
        }
    }

    /// New trees in the result of `PointTree`.
    pub fn within(points: &Tensor, result: &Tensor, scratch: &mut Scratch) -> Result<Self> {
        Self::at(points, |_| result.start())?.with_work(points, scratch)
    }

    /// Whether `tree` is a result of `PointTree`, for clouds that are large enough to get one.
    pub fn is_built(points: &Tensor, tree: &Tensor) -> bool {
        tree.shape.len() == SHAPE.len() && points.shape[1] >= FEWEST_POINTS.into()
    }

    fn at(points: &Tensor, place: impl FnOnce(u64) -> Global<u8>) -> Result<Self> {
        let rows = Rows::of(points)?;
        let branches_per_cloud = rows.per_item.div_ceil(POINTS_PER_BRANCH);
        let leaves = [rows.items, branches_per_cloud, FAN_OUT].map(u64::from);
        let leaves = count("points in the batch", &leaves)?;
        let (branches, entries) = (leaves / FAN_OUT, u64::from(leaves) * u64::from(FAN_OUT));
        let start = place(u64::from(branches) * 4 * WORDS_PER_BRANCH as u64).cast();
        let tree = Tree {
            entries: start,
            leaves: start.at(entries).cast(),
            branches: start.at(entries).cast().at(leaves),
            branches_per_cloud: divisor(branches_per_cloud),
        };
        Ok(Self { tree, work: None, branches, entries })
    }

    fn with_work(self, points: &Tensor, scratch: &mut Scratch) -> Result<Self> {
        let rows = Rows::of(points)?;
        let sort = Sort::new(rows, scratch.take(rows.total), scratch);
        let (points, pairs) = (points.floats(), sort.pairs[0]);
        let parameters =
            Parameters { points, points_per_cloud: rows.per_item, pairs, tree: self.tree };
        Ok(Self { work: Some((sort, parameters)), ..self })
    }

    /// There must be at least one point.
    pub fn run(&self, stream: &Stream) -> Result<Tree> {
        if let Some((sort, parameters)) = &self.work {
            let geometry = Geometry::blocks(self.branches, POINTS_PER_BRANCH);
            stream.launch(&LOCATE, geometry, *parameters)?;
            let pairs = sort.run(0..3 * AXIS_BITS, stream)?;
            stream.launch(&BUILD, geometry, Parameters { pairs, ..*parameters })?;
        }
        Ok(self.tree)
    }
}
