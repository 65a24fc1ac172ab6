use trtmend_device::math::sqrt;
use trtmend_device::warp::lane;
use trtmend_device::{Floats, Global, kernel};

use crate::common::search::kernel::descent::Scoring;
use crate::common::search::kernel::ranking::{Rank, Ranking};
use crate::common::search::kernel::scan::Collector;
use crate::common::search::kernel::{BySlots, InTree, Search};

trtmend_device::module!();

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Parameters {
    pub search: Search,
    pub distances: Floats,
    pub indices: Global<u32>,
    pub is_squared: bool,
}

pub const SCAN: &BySlots<Parameters> = &[
    (32, kernel!(nearest_32(Parameters) = scan::<1>)),
    (128, kernel!(nearest_128(Parameters) = scan::<4>)),
];

pub const DESCEND: &BySlots<InTree<Parameters>> = &[
    (32, kernel!(nearest_in_tree_32(InTree<Parameters>) = descend::<1>)),
    (128, kernel!(nearest_in_tree_128(InTree<Parameters>) = descend::<4>)),
];

/// Floats that are not negative are ordered as their bits are.
pub struct ByDistance;

impl Scoring for ByDistance {
    #[inline(always)]
    fn score(&self, distance: f32, _: u32) -> u32 {
        if distance < f32::INFINITY { distance.to_bits() } else { Rank::REJECTED }
    }

    #[inline(always)]
    fn least_score(&self, distance: f32, index: u32) -> u32 {
        self.score(distance, index)
    }
}

#[inline(always)]
pub fn squared_distance_of(rank: Rank) -> f32 {
    f32::from_bits(rank.score().min(f32::INFINITY.to_bits()))
}

impl<const EACH: usize> Collector for Ranking<EACH> {
    #[inline(always)]
    fn reach(&self) -> f32 {
        squared_distance_of(self.to_beat)
    }

    #[inline(always)]
    fn is_full(&self) -> bool {
        false
    }

    #[inline(always)]
    fn offer(&mut self, first: u32, distance: f32) {
        let index = first + lane();
        self.consider(Rank::new(ByDistance.score(distance, index), index));
    }
}

#[inline(always)]
unsafe fn scan<const EACH: usize>(call: &Parameters) {
    let mut ranking = Ranking::<EACH>::new(call.search.slots);
    // SAFETY: no thread has returned.
    unsafe {
        call.search.scan(&mut ranking);
        if call.search.has_query() {
            write(call, &ranking);
        }
    }
}

#[inline(always)]
unsafe fn descend<const EACH: usize>(InTree { call, tree }: &InTree<Parameters>) {
    if call.search.has_query() {
        // SAFETY: the warp has a query, and the plan built the tree from these points.
        unsafe { write(call, &call.search.descend::<EACH>(tree, &ByDistance)) }
    }
}

/// # Safety
/// As for the kernels, and this warp has a query.
#[inline(always)]
pub unsafe fn write<const EACH: usize>(call: &Parameters, ranking: &Ranking<EACH>) {
    let first_slot = call.search.first_slot();
    ranking.for_each(|slot, rank| {
        let (slot, squared) = (first_slot + u64::from(slot), squared_distance_of(rank));
        // SAFETY: the slot is in this warp's row, and no other lane has it.
        unsafe {
            call.distances.write(slot, if call.is_squared { squared } else { sqrt(squared) });
            call.indices.at(slot).store(rank.index());
        }
    });
}
