use core::array;

use super::{Cloud, Point, squared_distance};
use crate::Address;
use crate::device::global::{Word, word_if};
use crate::device::shared::{Shared, barrier};
use crate::device::warp::{self, LANES, lane};
use crate::device::{block_x, thread_in_block};
use crate::points::tree::{AXIS_BITS, FAN_OUT, POINTS_PER_BRANCH, Parameters, Tree};

/// A point and its index in the cloud. Padding is nowhere, and has an index past the cloud's end.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub point: Point,
    pub index: u32,
}

impl Entry {
    /// Where this lane's entry of a leaf is.
    #[inline(always)]
    pub fn position(leaf: u32) -> u64 {
        u64::from(leaf) * u64::from(FAN_OUT) + u64::from(lane())
    }

    #[inline(always)]
    pub fn from_words([x, y, z, index]: [u32; 4]) -> Self {
        Self { point: [x, y, z].map(f32::from_bits), index }
    }

    #[inline(always)]
    pub fn words(self) -> [u32; 4] {
        let [x, y, z] = self.point.map(f32::to_bits);
        [x, y, z, self.index]
    }
}

impl Tree {
    /// # Safety
    /// The tree is built, and has this position.
    #[inline(always)]
    pub(super) unsafe fn entry(&self, position: u64) -> Entry {
        // SAFETY: the caller's.
        Entry::from_words(unsafe { Word::load(self.entries, position) })
    }
}

/// A box around some entries. It leaves out NaN, from which nothing has a distance.
#[derive(Clone, Copy)]
pub(super) struct Bounds {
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

    /// From each warp's bounds to the block's.
    ///
    /// # Safety
    /// A whole block of 32 warps makes this call, once.
    #[inline(always)]
    unsafe fn of_block(self) -> Self {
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
            Self::from_words([lows.load4(4 * lane()), highs.load4(4 * lane())]).of_warp()
        }
    }

    #[inline(always)]
    fn from_words(corners: [[u32; 4]; 2]) -> Self {
        let [low, high] = corners.map(Entry::from_words);
        Self { low: low.point, high: high.point, lowest_index: low.index }
    }

    #[inline(always)]
    fn words(self) -> [[u32; 4]; 2] {
        [self.low, self.high].map(|point| Entry { point, index: self.lowest_index }.words())
    }

    /// # Safety
    /// As for [`Word::load`].
    #[inline(always)]
    pub unsafe fn load(array: Address, index: u32) -> Self {
        // SAFETY: the caller's.
        Self::from_words([0, 1].map(|it| unsafe { Word::load(array, 2 * u64::from(index) + it) }))
    }

    /// # Safety
    /// As for [`Word::store`].
    #[inline(always)]
    unsafe fn store(self, array: Address, index: u32) {
        for (corner, words) in (0..).zip(&self.words()) {
            // SAFETY: the caller's.
            unsafe { words.store(array, 2 * u64::from(index) + corner) };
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
        // SAFETY: the caller's.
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
/// points, and a stray one seldom stretches it.
#[inline(always)]
pub unsafe fn locate(p: &Parameters) {
    // SAFETY: the caller's.
    let (cloud, index) = unsafe { p.place() };
    let spread = u64::from(thread_in_block()) * u64::from(cloud.length);
    let mut sample = cloud.entry((spread / u64::from(POINTS_PER_BRANCH)) as u32);
    sample.point = sample.point.map(|it| if it.is_finite() { it } else { f32::NAN });
    // SAFETY: no thread has returned.
    let Bounds { low, high, .. } = unsafe { Bounds::of(sample).of_warp().of_block() };
    let extent = (0..3).fold(0.0, |extent, axis| (high[axis] - low[axis]).max(extent));
    let (cells, point) = (1 << AXIS_BITS, cloud.point(index));
    let scale = cells as f32 / extent;
    let cell = array::from_fn(|axis| (((point[axis] - low[axis]) * scale) as u32).min(cells - 1));
    if index < cloud.length {
        let row = (cloud.first_row + index).into();
        // SAFETY: both arrays have a word for each point.
        unsafe {
            along_curve(cell).store(p.pairs.keys, row);
            index.store(p.pairs.rows, row);
        }
    }
}

#[inline(always)]
pub unsafe fn build(p: &Parameters) {
    let leaf = block_x() * FAN_OUT + warp::number();
    // SAFETY: the sorted rows of a cloud are a permutation of its points. The tree has a branch for
    // each block, a leaf for each warp and an entry for each thread.
    unsafe {
        let (cloud, position) = p.place();
        let exists = position < cloud.length;
        let index = word_if(exists, p.pairs.rows, cloud.first_row + position);
        let entry = cloud.entry(if exists { index } else { u32::MAX });
        entry.words().store(p.tree.entries, Entry::position(leaf));
        let of_leaf = Bounds::of(entry).of_warp();
        let of_branch = of_leaf.of_block();
        if lane() == 0 {
            of_leaf.store(p.tree.leaves, leaf);
        }
        if thread_in_block() == 0 {
            of_branch.store(p.tree.branches, block_x());
        }
    }
}
