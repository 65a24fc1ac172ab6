use core::f32::math::sqrt;

use super::descent::Scoring;
use super::ranking::{Rank, Ranking};
use super::search::Collector;
use crate::Floats;
use crate::device::global::Word;
use crate::device::memory::{Float, Half};
use crate::device::warp::lane;
use crate::points::nearest::Parameters;
use crate::points::search::InTree;

/// Floats that are not negative are ordered as their bits are.
struct ByDistance;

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
fn squared_distance_of(rank: Rank) -> f32 {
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
pub unsafe fn scan<const EACH: usize>(call: &Parameters) {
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
pub unsafe fn descend<const EACH: usize>(InTree { call, tree }: &InTree<Parameters>) {
    if call.search.has_query() {
        // SAFETY: the caller's.
        unsafe { write(call, &call.search.descend::<EACH>(tree, &ByDistance)) }
    }
}

/// # Safety
/// As for the kernels, and this warp has a query.
#[inline(always)]
unsafe fn write<const EACH: usize>(call: &Parameters, ranking: &Ranking<EACH>) {
    let first_slot = call.search.first_slot();
    ranking.for_each(|slot, rank| {
        let (slot, squared) = (first_slot + u64::from(slot), squared_distance_of(rank));
        // SAFETY: the slot is in this warp's row, and no other lane has it.
        unsafe {
            store(call.distances, slot, if call.is_squared { squared } else { sqrt(squared) });
            rank.index().store(call.indices, slot);
        }
    });
}

/// # Safety
/// The array has an element `index`, which no other thread touches.
#[inline(always)]
unsafe fn store(array: Floats, index: u64, value: f32) {
    // SAFETY: the caller's.
    unsafe {
        if array.is_half {
            Half::store(array.address + index * Half::BYTES, value);
        } else {
            <f32 as Float>::store(array.address + index * f32::BYTES, value);
        }
    }
}
