//! A neighbour search that reads every point, through tiles in shared memory.

use core::array;

use trtmend_device::warp::{self, LANES, lane};
use trtmend_device::{Shared, barrier};

use super::{QUERIES_PER_BLOCK, Search};
use crate::common::cloud::kernel::{Cloud, Point, squared_distance};

/// The points that a warp looks at in one step: four to a lane, 32 apart, side by side in the tile.
const STEP: u32 = 4 * LANES;

/// The points in shared memory at one time. Each warp brings in one step's worth.
const TILE: u32 = QUERIES_PER_BLOCK * STEP;

/// What a warp makes of the points around its query. All its lanes make each call together.
pub trait Collector {
    /// The greatest squared distance that is still of interest.
    fn reach(&self) -> f32;

    fn is_full(&self) -> bool;

    /// Takes the 32 points from index `first` on, one in each lane.
    fn offer(&mut self, first: u32, squared_distance: f32);
}

impl Search {
    /// Offers the points in order until the collector is full, leaving out steps beyond its reach.
    /// A warp without a query is offered nothing.
    ///
    /// # Safety
    /// The search is true. The whole block makes this call, once.
    #[inline(always)]
    pub unsafe fn scan(&self, collector: &mut impl Collector) {
        let tile = Tile(Shared::allocate::<{ 3 * TILE as usize }>());
        let unfinished = Shared::allocate::<{ QUERIES_PER_BLOCK as usize }>();
        let (cloud, query) = self.place();
        // SAFETY: the blocks are those of all clouds, so both inputs have this one.
        let (points, queries) = unsafe {
            let points = Cloud::new(self.points, cloud, self.points_per_cloud);
            (points, Cloud::new(self.queries, cloud, self.queries_per_cloud))
        };
        let centre = queries.point(query);
        let wants_more = |is_full: bool| (query < queries.length) & !is_full;

        let mut start = 0;
        while start < points.length {
            let own = warp::number() * STEP;
            let brought = array::from_fn(|j| start + own + j as u32 * LANES + lane());
            // SAFETY: the cloud has point `start`. The step is this warp's, and the last tile was
            // read before the last barrier.
            unsafe { tile.store(own, points.points(brought)) };
            barrier();

            let mut step = 0;
            while (step < TILE.min(points.length - start)) & wants_more(collector.is_full()) {
                // SAFETY: the whole tile was written before the barrier.
                let distances = unsafe { tile.load(step) }.map(|it| squared_distance(it, centre));
                let least = distances[0].min(distances[1]).min(distances[2].min(distances[3]));
                if warp::any(least <= collector.reach()) {
                    for (j, &distance) in distances.iter().enumerate() {
                        collector.offer(start + step + j as u32 * LANES, distance);
                    }
                }
                step += STEP;
            }

            if lane() == 0 {
                // SAFETY: the word is this warp's, and was last read before the barrier above.
                unsafe { unfinished.store(warp::number(), wants_more(collector.is_full()).into()) };
            }
            barrier();
            // SAFETY: every warp wrote its word before the barrier.
            if !warp::any(unsafe { unfinished.load(lane() % QUERIES_PER_BLOCK) } != 0) {
                break;
            }
            start += TILE;
        }
    }
}

/// A plane of x, one of y and one of z. A `step` is a multiple of [`STEP`] below [`TILE`].
#[derive(Clone, Copy)]
struct Tile(Shared);

impl Tile {
    /// # Safety
    /// As for [`Shared::store4`].
    #[inline(always)]
    unsafe fn store(self, step: u32, points: [Point; 4]) {
        for axis in 0..3 {
            let words = points.map(|point| point[axis].to_bits());
            // SAFETY: each lane has four aligned words of the step, in each plane.
            unsafe { self.0.store4(Self::word(step, axis), words) };
        }
    }

    /// # Safety
    /// As for [`Shared::load4`].
    #[inline(always)]
    unsafe fn load(self, step: u32) -> [Point; 4] {
        // SAFETY: these are the words that `store` writes.
        let planes = [0, 1, 2].map(|axis| unsafe { self.0.load4(Self::word(step, axis)) });
        array::from_fn(|j| planes.map(|words| f32::from_bits(words[j])))
    }

    #[inline(always)]
    fn word(step: u32, axis: usize) -> u32 {
        axis as u32 * TILE + step + 4 * lane()
    }
}
