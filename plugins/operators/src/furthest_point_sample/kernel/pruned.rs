//! Sampling from a cloud that one block's registers cannot hold.

use core::array;

use trtmend_device::warp::{self, LANES, lane};
use trtmend_device::{Shared, barrier, block_x};

use super::{MOST_WARPS, NEVER, Pruned, widest_lanes};
use crate::common::cloud::kernel::{Cloud, Entry, NOWHERE, Point, squared_distance};
use crate::common::tree::kernel::{Bounds, FAN_OUT, Tree};

#[derive(Clone, Copy)]
struct Candidate {
    entry: Entry,
    gap: f32,
}

const NOBODY: Candidate =
    Candidate { entry: Entry { point: NOWHERE, index: u32::MAX }, gap: NEVER };

/// The first lane with the widest gap and, among those, the lowest index.
#[inline(always)]
fn winning_lane<const WIDTH: u32>(gap: f32, index: u32) -> u32 {
    let mut lanes = widest_lanes::<WIDTH>(gap) & (u32::MAX >> (LANES - WIDTH));
    if lanes & lanes.wrapping_sub(1) != 0 {
        let index = if (lanes >> lane()) & 1 != 0 { index } else { u32::MAX };
        lanes &= warp::ballot(index == warp::fold::<WIDTH>(index, u32::min));
    }
    lanes.trailing_zeros()
}

impl Candidate {
    #[inline(always)]
    fn or(self, other: Self) -> Self {
        let wins_tie = (other.gap == self.gap) & (other.entry.index < self.entry.index);
        if (other.gap > self.gap) | wins_tie { other } else { self }
    }

    #[inline(always)]
    fn winning_lane(self) -> u32 {
        winning_lane::<LANES>(self.gap, self.entry.index)
    }

    #[inline(always)]
    fn best_in_warp(self) -> Self {
        let winner = self.winning_lane();
        let entry = Entry::from_words(self.entry.words().map(|it| warp::from_lane(it, winner)));
        Self { entry, gap: warp::float_from_lane(self.gap, winner) }
    }
}

impl Pruned {
    /// The leaves of the region that a lane of this warp watches, counted over all clouds.
    /// Neighbouring regions have different warps, which a pick then keeps busy side by side.
    #[inline(always)]
    fn region(&self, lane: u32) -> (u32, u32) {
        let leaves = self.tree.branches_per_cloud.get() * FAN_OUT;
        let start = (lane * MOST_WARPS + warp::number()) * self.leaves_per_region;
        let base = block_x() * leaves;
        (base + start.min(leaves), base + (start + self.leaves_per_region).min(leaves))
    }

    /// Narrows the gaps of a region, and gives its best candidate to the whole warp.
    ///
    /// # Safety
    /// As for the kernels, and the region's gaps have been written, by the lanes that read them here.
    #[inline(always)]
    unsafe fn narrow<const IN_FLIGHT: usize>(&self, watcher: u32, picked: Point) -> Candidate {
        let (mut leaf, end) = self.region(watcher);
        let mut best = NOBODY;
        while leaf < end {
            let position = |ahead: usize| Tree::position(leaf) + ahead as u64 * u64::from(FAN_OUT);
            // SAFETY: a region is a whole number of such steps, and its gaps have been written.
            let fetched: [_; IN_FLIGHT] = array::from_fn(|ahead| unsafe {
                let gap = self.gaps.at(position(ahead)).load();
                Candidate { entry: self.tree.entry(position(ahead)), gap }
            });
            for (ahead, &Candidate { entry, gap }) in fetched.iter().enumerate() {
                let gap = gap.min(squared_distance(entry.point, picked));
                // SAFETY: likewise.
                unsafe { self.gaps.at(position(ahead)).store(gap) };
                best = best.or(Candidate { entry, gap });
            }
            leaf += IN_FLIGHT as u32;
        }
        best.best_in_warp()
    }
}

/// A pick narrows no gap in a region whose box is further from it than the region's widest gap, so
/// only the few regions around it are read.
#[inline(always)]
pub unsafe fn pruned<const IN_FLIGHT: usize>(p: &Pruned) {
    const BOARD_WORDS: u32 = 6 * MOST_WARPS;
    let boards = Shared::allocate::<{ 2 * BOARD_WORDS as usize }>();
    let (start, end) = p.region(lane());
    // SAFETY: there is a cloud for each block, and regions are within its leaves.
    let (bounds, mut pick) = unsafe {
        for watcher in 0..LANES {
            let (start, end) = p.region(watcher);
            for position in (start..end).map(Tree::position) {
                p.gaps.at(position).store(p.call.first_gap_of(p.tree.entry(position)));
            }
        }
        let boxes = (start..end).map(|leaf| Bounds::load(p.tree.leaves.at(leaf)));
        let cloud = Cloud::new(p.call.points, block_x(), p.call.points_per_cloud);
        (boxes.fold(Bounds::EMPTY, Bounds::with), cloud.entry(0))
    };

    let (mut best, mut leader) = (NOBODY, 0);
    for number in 0..p.call.samples {
        // SAFETY: the loop counts the samples.
        unsafe { p.call.record(number, pick.index) };
        let is_near = bounds.squared_distance(pick.point) < best.gap;
        let mut waiting = warp::ballot(is_near | (number == 0));
        // Gaps only narrow, so a leader that the pick does not reach stays one.
        let needs_leader = (waiting >> leader) & 1 != 0;
        while waiting != 0 {
            let watcher = waiting.trailing_zeros();
            // SAFETY: the gaps were written above.
            let narrowed = unsafe { p.narrow::<IN_FLIGHT>(watcher, pick.point) };
            best = if lane() == watcher { narrowed } else { best };
            waiting &= waiting - 1;
        }
        if needs_leader {
            leader = best.winning_lane();
        }

        let entries = boards.from(number % 2 * BOARD_WORDS);
        let (gaps, indices) = (entries.from(4 * MOST_WARPS), entries.from(5 * MOST_WARPS));
        // SAFETY: as in `in_registers`.
        pick = unsafe {
            if lane() == leader {
                entries.store4(4 * warp::number(), best.entry.words());
                gaps.store(warp::number(), best.gap.to_bits());
                indices.store(warp::number(), best.entry.index);
            }
            barrier();
            let watched = lane() % MOST_WARPS;
            let gap = f32::from_bits(gaps.load(watched));
            let winner = winning_lane::<MOST_WARPS>(gap, indices.load(watched));
            Entry::from_words(entries.load4(4 * winner))
        };
    }
}
