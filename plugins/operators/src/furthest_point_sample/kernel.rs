//! A pick depends on the one before, so a cloud has one block of whole warps, and what counts is a
//! pick's latency. No cloud is empty.

use core::array;

use trtmend_device::warp::{self, LANES, lane};
use trtmend_device::{
    Floats, Global, Kernel, Shared, barrier, block_x, kernel, thread_in_block, threads_in_block,
};

use crate::common::cloud::kernel::{Cloud, Entry, squared_distance};
use crate::common::tree::kernel::Tree;

mod pruned;

trtmend_device::module!();

/// How many points a thread of [`IN_REGISTERS`] holds.
pub const HELD: u32 = 8;

/// The driver's compiler does not know a block's size. 1024 threads would fail to launch wherever it
/// takes more than 64 registers.
pub const MOST_THREADS: u32 = 512;

/// Points of (cloud, point, 3), with fewer than 2^31 rows, and indices of (cloud, sample).
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Parameters {
    pub points: Floats,
    pub indices: Global<u32>,
    pub points_per_cloud: u32,
    pub samples: u32,
    pub first_gap: f32,
    /// Points whose squared length is less are never picked.
    pub least_squared_length: f32,
}

/// For blocks of [`MOST_THREADS`], each of which watches over a region: a run of the tree's leaves.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Pruned {
    pub call: Parameters,
    pub tree: Tree,
    /// One for each of the tree's entries.
    pub gaps: Global<f32>,
    /// A multiple of the kernel's leaves in flight.
    pub leaves_per_region: u32,
}

pub const IN_REGISTERS: Kernel<Parameters> =
    kernel!(furthest_point_sample(Parameters) = in_registers);

/// Each kernel after the leaves whose loads it issues together.
pub const PRUNED: [(u32, Kernel<Pruned>); 2] = [
    (1, kernel!(furthest_point_pruned_1(Pruned) = pruned::pruned::<1>)),
    (4, kernel!(furthest_point_pruned_4(Pruned) = pruned::pruned::<4>)),
];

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
            unsafe { self.indices.at(slot).store(pick) };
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
unsafe fn in_registers(call: &Parameters) {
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
        // SAFETY: the loop counts the samples.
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
