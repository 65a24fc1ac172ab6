//! A pick depends on the one before, so a cloud has one block, and what counts is a pick's latency.

use core::array;

use super::tree::{Bounds, Entry};
use super::{Cloud, NOWHERE, Point, squared_distance};
use crate::device::global::Word;
use crate::device::shared::{Shared, barrier};
use crate::device::warp::{self, LANES, lane};
use crate::device::{block_x, thread_in_block, threads_in_block};
use crate::points::furthest_point_sample::{HELD, MOST_THREADS, Parameters, Pruned};
use crate::points::tree::FAN_OUT;

const MOST_WARPS: u32 = MOST_THREADS / LANES;

/// The gap of a point that is skipped or absent. It wins only as point 0, when all have it.
const NEVER: f32 = -1.0;

impl Parameters {
    #[inline(always)]
    fn first_gap_of(&self, Entry { point, index }: Entry) -> f32 {
        let is_skipped = squared_distance(point, [0.0; 3]) < self.least_squared_length;
        if is_skipped | (index >= self.points_per_cloud) { NEVER } else { self.first_gap }
    }

    /// # Safety
    /// As for the kernels, and `number` is below `samples`.
    #[inline(always)]
    unsafe fn record(&self, number: u32, pick: u32) {
        if thread_in_block() == 0 {
            let slot = u64::from(block_x()) * u64::from(self.samples) + u64::from(number);
            // SAFETY: the slot is in this block's row.
            unsafe { pick.store(self.indices, slot) };
        }
    }
}

/// A bit for each lane that has the widest gap. Gaps repeat every `WIDTH` lanes.
#[inline(always)]
fn widest_lanes<const WIDTH: u32>(gap: f32) -> u32 {
    warp::ballot(gap == warp::fold_float::<WIDTH>(gap, f32::max))
}

/// Each thread has a run of consecutive points, so among equals the first lane of the first warp
/// has the lowest index, and only gaps need comparing.
#[inline(always)]
pub unsafe fn in_registers(call: &Parameters) {
    // Picks take turns with two boards, so one barrier a pick is enough.
    let boards = Shared::allocate::<{ 4 * MOST_WARPS as usize }>();
    // SAFETY: there is a cloud for each block.
    let cloud = unsafe { Cloud::new(call.points, block_x(), call.points_per_cloud) };
    let first = thread_in_block() * HELD;
    let mut held: [_; HELD as usize] = array::from_fn(|j| {
        let entry = cloud.entry(first + j as u32);
        (entry.point, call.first_gap_of(entry))
    });
    let watched_warp = (lane() % MOST_WARPS).min(threads_in_block() / LANES - 1);

    let mut pick = 0;
    for number in 0..call.samples {
        // SAFETY: the caller's.
        unsafe { call.record(number, pick) };
        let picked = cloud.point(pick);
        let (mut widest, mut place) = (NEVER, 0);
        for (j, (point, gap)) in (0..).zip(&mut held) {
            *gap = gap.min(squared_distance(*point, picked));
            (widest, place) = if *gap > widest { (*gap, j) } else { (widest, place) };
        }

        let gaps = boards.from(number % 2 * 2 * MOST_WARPS);
        let indices = gaps.from(MOST_WARPS);
        // SAFETY: one lane writes its warp's words, on the board that was last read before the last
        // pick's barrier. They are read after this one's.
        let (gap, index) = unsafe {
            if lane() == widest_lanes::<LANES>(widest).trailing_zeros() {
                gaps.store(warp::number(), widest.to_bits());
                indices.store(warp::number(), first + place);
            }
            barrier();
            (f32::from_bits(gaps.load(watched_warp)), indices.load(watched_warp))
        };
        pick = warp::from_lane(index, widest_lanes::<MOST_WARPS>(gap).trailing_zeros());
    }
}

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
            let position = |ahead: usize| Entry::position(leaf) + ahead as u64 * u64::from(FAN_OUT);
            // SAFETY: the caller's; a region is a whole number of such steps.
            let fetched: [_; IN_FLIGHT] = array::from_fn(|ahead| unsafe {
                let gap = f32::from_bits(u32::load(self.gaps, position(ahead)));
                Candidate { entry: self.tree.entry(position(ahead)), gap }
            });
            for (ahead, &Candidate { entry, gap }) in fetched.iter().enumerate() {
                let gap = gap.min(squared_distance(entry.point, picked));
                // SAFETY: likewise.
                unsafe { gap.to_bits().store(self.gaps, position(ahead)) };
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
            for position in (start..end).map(Entry::position) {
                p.call.first_gap_of(p.tree.entry(position)).to_bits().store(p.gaps, position);
            }
        }
        let boxes = (start..end).map(|leaf| Bounds::load(p.tree.leaves, leaf));
        let cloud = Cloud::new(p.call.points, block_x(), p.call.points_per_cloud);
        (boxes.fold(Bounds::EMPTY, Bounds::with), cloud.entry(0))
    };

    let (mut best, mut leader) = (NOBODY, 0);
    for number in 0..p.call.samples {
        // SAFETY: the caller's.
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
