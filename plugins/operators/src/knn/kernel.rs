//! The search among points that do not have three coordinates. A warp has one query, and its block
//! brings the points through shared memory, some coordinates at a time.

use trtmend_device::warp::{self, LANES, lane};
use trtmend_device::{Shared, barrier, keep_rolled, kernel};

use crate::common::nearest::kernel::{Parameters, write};
use crate::common::search::kernel::ranking::Ranking;
use crate::common::search::kernel::scan::Collector;
use crate::common::search::kernel::{BySlots, QUERIES_PER_BLOCK};

trtmend_device::module!();

/// Both inputs have fewer than 2^31 elements.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct AnyDimension {
    pub call: Parameters,
    pub dimensions: u32,
}

pub const SCAN: &BySlots<AnyDimension> = &[
    (32, kernel!(nearest_in_any_dimension_32(AnyDimension) = scan::<1>)),
    (128, kernel!(nearest_in_any_dimension_128(AnyDimension) = scan::<4>)),
];

const POINTS_PER_LANE: usize = 4;

/// The loads that a thread has in flight.
const AT_ONCE: usize = 8;

/// A tile has a row of so many points for each of 32 coordinates.
const TILE: u32 = POINTS_PER_LANE as u32 * LANES;

/// The odd length spreads a point's coordinates over the banks.
const ROW: u32 = TILE + 1;

#[inline(always)]
unsafe fn scan<const EACH: usize>(&AnyDimension { ref call, dimensions }: &AnyDimension) {
    let tile = Shared::allocate::<{ (LANES * ROW) as usize }>();
    let (search, mut ranking) = (&call.search, Ranking::<EACH>::new(call.search.slots));
    let ((cloud, query), length) = (search.place(), search.points_per_cloud);
    // A spare warp repeats the last query, so that it reaches the barriers.
    let query = cloud * search.queries_per_cloud + query.min(search.queries_per_cloud - 1);

    let mut start = 0;
    while start < length {
        let (mut totals, mut first_axis) = ([0.0; POINTS_PER_LANE], 0);
        while first_axis < dimensions {
            let axis = (first_axis + lane()).min(dimensions - 1);
            let point = |j: usize| warp::number() + j as u32 * QUERIES_PER_BLOCK;
            let place = |j| (cloud * length + (start + point(j)).min(length - 1)) * dimensions;
            // SAFETY: the rows and the axis are clamped to those that the inputs have. Each thread
            // has its own words of the tile, which were last read before the last barrier.
            let centre = unsafe {
                for round in 0..(TILE / QUERIES_PER_BLOCK) as usize / AT_ONCE {
                    keep_rolled();
                    let first = round * AT_ONCE;
                    let places: [u32; AT_ONCE] = core::array::from_fn(|j| place(first + j) + axis);
                    for (j, [value]) in search.points.rows(places).into_iter().enumerate() {
                        tile.store(lane() * ROW + point(first + j), value.to_bits());
                    }
                }
                search.queries.read(query * dimensions + axis)
            };
            barrier();
            for row in 0..LANES.min(dimensions - first_axis) {
                let centre = warp::float_from_lane(centre, row);
                for (j, total) in totals.iter_mut().enumerate() {
                    // SAFETY: the whole tile was written before the barrier.
                    let word = unsafe { tile.load(row * ROW + j as u32 * LANES + lane()) };
                    let difference = f32::from_bits(word) - centre;
                    *total += difference * difference;
                }
            }
            barrier();
            first_axis += LANES;
        }
        for (j, &total) in totals.iter().enumerate() {
            let first = start + j as u32 * LANES;
            ranking.offer(first, if first + lane() < length { total } else { f32::NAN });
        }
        start += TILE;
    }
    if search.has_query() {
        // SAFETY: the warp has a query.
        unsafe { write(call, &ranking) };
    }
}
