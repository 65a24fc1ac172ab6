//! Points are sorted by their cell in a grid, along a Hilbert curve. Each 32 in a row are a leaf,
//! each 32 leaves a branch, and both have a bounding box. The grid decides only how tight the boxes
//! are: no result depends on it.

use core::array;
use core::num::NonZeroU32;

use trtmend_device::rows::Pairs;
use trtmend_device::warp::{self, LANES, lane};
use trtmend_device::{Floats, Global, Kernel, Shared, barrier, block_x, kernel, thread_in_block};

use crate::common::cloud::kernel::{Cloud, Entry, Point, squared_distance};

trtmend_device::module!();

/// The points of a leaf, and the leaves of a branch: one for each lane of a warp.
pub const FAN_OUT: u32 = LANES;
pub const POINTS_PER_BRANCH: u32 = FAN_OUT * FAN_OUT;

/// The grid has 2^this cubic cells along each axis.
pub const AXIS_BITS: u32 = 8;

/// 1,024 over the golden ratio. With this step, each warp's samples cover even a sorted cloud.
const GOLDEN_STEP: u32 = 633;
/// The grid leaves out what is far from any one of the eight groups of so many warps.
const WARPS_PER_GROUP: u32 = 4;

/// A box in memory: each of two corners, with the lowest index in the box.
pub type Corners = [[u32; 4]; 2];

/// Each array runs over all clouds, every one of which is padded to whole branches.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Tree {
    /// An [`Entry`] for each point.
    pub entries: Global<[u32; 4]>,
    pub leaves: Global<Corners>,
    pub branches: Global<Corners>,
    pub branches_per_cloud: NonZeroU32,
}

/// Points of (cloud, point, 3), with fewer than 2^31 rows. A block has a branch, and a thread a point.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Parameters {
    pub points: Floats,
    pub points_per_cloud: u32,
    /// Each point's cell and index: as `LOCATE` leaves them, and sorted for `BUILD`.
    pub pairs: Pairs,
    pub tree: Tree,
}

pub const LOCATE: Kernel<Parameters> = kernel!(tree_locate(Parameters) = locate);
pub const BUILD: Kernel<Parameters> = kernel!(tree_build(Parameters) = build);

impl Tree {
    /// Where this lane's entry of a leaf is.
    #[inline(always)]
    pub fn position(leaf: u32) -> u64 {
        u64::from(leaf) * u64::from(FAN_OUT) + u64::from(lane())
    }

    /// # Safety
    /// The tree is built, and has this position.
    #[inline(always)]
    pub unsafe fn entry(&self, position: u64) -> Entry {
        // SAFETY: `build` writes every entry, padding too.
        Entry::from_words(unsafe { self.entries.at(position).load() })
    }
}

/// A box around some entries. It leaves out NaN, from which nothing has a distance.
#[derive(Clone, Copy)]
pub struct Bounds {
    low: Point,
    high: Point,
    pub lowest_index: u32,
}

impl Bounds {
    pub const EMPTY: Self =
        Self { low: [f32::INFINITY; 3], high: [f32::NEG_INFINITY; 3], lowest_index: u32::MAX };

    #[inline(always)]
    fn of(Entry { point, index }: Entry) -> Self {
        Self::EMPTY.with(Self { low: point, high: point, lowest_index: index })
    }

    #[inline(always)]
    pub fn with(self, other: Self) -> Self {
        Self {
            low: array::from_fn(|axis| self.low[axis].min(other.low[axis])),
            high: array::from_fn(|axis| self.high[axis].max(other.high[axis])),
            lowest_index: self.lowest_index.min(other.lowest_index),
        }
    }

    /// No entry's is less, to the last bit: the steps are the same, and rounding keeps order.
    #[inline(always)]
    pub fn squared_distance(&self, to: Point) -> f32 {
        let outside = |it: usize| (self.low[it] - to[it]).max(to[it] - self.high[it]).max(0.0);
        squared_distance(array::from_fn(outside), [0.0; 3])
    }

    #[inline(always)]
    fn of_warp(self) -> Self {
        Self {
            low: self.low.map(|it| warp::fold_float::<LANES>(it, f32::min)),
            high: self.high.map(|it| warp::fold_float::<LANES>(it, f32::max)),
            lowest_index: warp::fold::<LANES>(self.lowest_index, u32::min),
        }
    }

    /// The corner and the side of a cube, from lanes that each have the box of an even sample. It reaches
    /// at most one extent past what all groups of lanes share, so a few stray points cannot stretch it.
    #[inline(always)]
    fn without_strays(self) -> (Point, f32) {
        let extent_of = |low: Point, high: Point| {
            (0..3).fold(0.0, |extent, axis| (high[axis] - low[axis]).max(extent))
        };
        let of_group = |it: Point, outer: fn(f32, f32) -> f32| {
            it.map(|it| warp::fold_float::<WARPS_PER_GROUP>(it, outer))
        };
        let shared_low =
            of_group(self.low, f32::min).map(|it| warp::fold_float::<LANES>(it, f32::max));
        let shared_high =
            of_group(self.high, f32::max).map(|it| warp::fold_float::<LANES>(it, f32::min));
        let (all, shared) = (self.of_warp(), extent_of(shared_low, shared_high));
        // The groups share nothing if nearly all points are padding. `min` and `max` pass over NaN.
        let margin = if shared > 0.0 { shared } else { f32::NAN };
        let low = array::from_fn(|axis| all.low[axis].max(shared_low[axis] - margin));
        let high = array::from_fn(|axis| all.high[axis].min(shared_high[axis] + margin));
        (low, extent_of(low, high))
    }

    /// From each warp's bounds to those of the warp that has this lane's number.
    ///
    /// # Safety
    /// A whole block of 32 warps makes this call, once.
    #[inline(always)]
    unsafe fn exchanged(self) -> Self {
        let board = Shared::allocate::<{ 8 * LANES as usize }>();
        let [lows, highs] = [board, board.from(4 * LANES)];
        // SAFETY: each warp writes its own words before the barrier.
        unsafe {
            if lane() == 0 {
                let [low, high] = self.words();
                lows.store4(4 * warp::number(), low);
                highs.store4(4 * warp::number(), high);
            }
            barrier();
            Self::from_words([lows.load4(4 * lane()), highs.load4(4 * lane())])
        }
    }

    #[inline(always)]
    fn from_words(corners: Corners) -> Self {
        let [low, high] = corners.map(Entry::from_words);
        Self { low: low.point, high: high.point, lowest_index: low.index }
    }

    #[inline(always)]
    fn words(self) -> Corners {
        [self.low, self.high].map(|point| Entry { point, index: self.lowest_index }.words())
    }

    /// # Safety
    /// As for [`Global::load`].
    #[inline(always)]
    pub unsafe fn load(from: Global<Corners>) -> Self {
        // SAFETY: the two corners are the halves of the element.
        Self::from_words([0_u32, 1].map(|it| unsafe { from.cast().at(it).load() }))
    }

    /// # Safety
    /// As for [`Global::store`].
    #[inline(always)]
    unsafe fn store(self, to: Global<Corners>) {
        for (corner, &words) in (0_u32..).zip(&self.words()) {
            // SAFETY: the two corners are the halves of the element.
            unsafe { to.cast().at(corner).store(words) };
        }
    }
}

impl Parameters {
    /// This block's cloud, and this thread's position in it, which may be past its end.
    ///
    /// # Safety
    /// As for the kernels.
    #[inline(always)]
    unsafe fn place(&self) -> (Cloud, u32) {
        let branches = self.tree.branches_per_cloud;
        // SAFETY: the blocks are the branches of all clouds, so this cloud exists.
        let cloud = unsafe { Cloud::new(self.points, block_x() / branches, self.points_per_cloud) };
        (cloud, block_x() % branches * POINTS_PER_BRANCH + thread_in_block())
    }
}

/// How far along a Hilbert curve a cell is. Cells that follow each other on it share a face.
#[inline(always)]
fn along_curve(mut cell: [u32; 3]) -> u32 {
    let mut gray_code = 0;
    for level in (0..AXIS_BITS).rev() {
        let finer = (1 << level) - 1;
        for axis in 0..3 {
            // Each octant's part of the curve is the whole, mirrored and turned.
            let bit = (cell[axis] >> level) & 1;
            let swapped = if bit == 0 { (cell[0] ^ cell[axis]) & finer } else { 0 };
            cell[0] ^= if bit == 0 { swapped } else { finer };
            cell[axis] ^= swapped;
            gray_code = gray_code << 1 | bit;
        }
    }
    [1, 2, 4, 8, 16].into_iter().fold(gray_code, |code, shift| code ^ (code >> shift))
}

/// The grid spans an even sample of the cloud, the same in every block. That saves a pass over all
/// points. The points outside the grid go to its outermost cells.
#[inline(always)]
unsafe fn locate(p: &Parameters) {
    // SAFETY: the grid has a block for each branch.
    let (cloud, index) = unsafe { p.place() };
    let turn = thread_in_block() * GOLDEN_STEP % POINTS_PER_BRANCH;
    let spread = u64::from(turn) * u64::from(cloud.length);
    let mut sample = cloud.entry((spread / u64::from(POINTS_PER_BRANCH)) as u32);
    sample.point = sample.point.map(|it| if it.is_finite() { it } else { f32::NAN });
    // SAFETY: no thread has returned.
    let (low, extent) = unsafe { Bounds::of(sample).of_warp().exchanged() }.without_strays();
    let (cells, point) = (1 << AXIS_BITS, cloud.point(index));
    let scale = cells as f32 / extent;
    let cell = array::from_fn(|axis| (((point[axis] - low[axis]) * scale) as u32).min(cells - 1));
    if index < cloud.length {
        let row = cloud.first_row + index;
        // SAFETY: both arrays have a word for each point.
        unsafe {
            p.pairs.keys.at(row).store(along_curve(cell));
            p.pairs.rows.at(row).store(index);
        }
    }
}

#[inline(always)]
unsafe fn build(p: &Parameters) {
    let leaf = block_x() * FAN_OUT + warp::number();
    // SAFETY: the sorted rows of a cloud are a permutation of its points. The tree has a branch for
    // each block, a leaf for each warp and an entry for each thread.
    unsafe {
        let (cloud, position) = p.place();
        let exists = position < cloud.length;
        let index = p.pairs.rows.at(cloud.first_row + position).load_if(exists);
        let entry = cloud.entry(if exists { index } else { u32::MAX });
        p.tree.entries.at(Tree::position(leaf)).store(entry.words());
        let of_leaf = Bounds::of(entry).of_warp();
        let of_branch = of_leaf.exchanged().of_warp();
        if lane() == 0 {
            of_leaf.store(p.tree.leaves.at(leaf));
        }
        if thread_in_block() == 0 {
            of_branch.store(p.tree.branches.at(block_x()));
        }
    }
}
