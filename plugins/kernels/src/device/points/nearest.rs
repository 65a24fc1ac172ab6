use core::array;
use core::f32::math::sqrt;

use super::search::Collector;
use crate::Floats;
use crate::device::global::Word;
use crate::device::memory::{Float, Half};
use crate::device::warp::{self, LANES, lane};
use crate::points::nearest::Parameters;

#[derive(Clone, Copy)]
struct Neighbour {
    squared_distance: f32,
    index: u32,
}

const MISSING: Neighbour = Neighbour { squared_distance: f32::INFINITY, index: 0 };

/// Comes before every real neighbour, so it never moves.
const FILLER: Neighbour = Neighbour { squared_distance: -1.0, index: 0 };

/// The nearest points so far, in order across the warp's registers, `EACH` to a lane.
///
/// Fillers take the places that are not needed. The one to beat is thus always the very last.
struct Ranking<const EACH: usize> {
    own: [Neighbour; EACH],
    to_beat: f32,
}

impl<const EACH: usize> Ranking<EACH> {
    /// Puts `new` after its equals, which have lower indices, and drops the last.
    #[inline(always)]
    fn insert(&mut self, new: Neighbour) {
        let last = self.own[EACH - 1];
        let passed_on = Neighbour {
            squared_distance: f32::from_bits(warp::from_before(last.squared_distance.to_bits(), 1)),
            index: warp::from_before(last.index, 1),
        };
        let passed_on = if lane() == 0 { FILLER } else { passed_on };
        let moves = |it: Neighbour| it.squared_distance > new.squared_distance;
        self.own = array::from_fn(|j| {
            let before = if j == 0 { passed_on } else { self.own[j - 1] };
            let successor = if moves(before) { before } else { new };
            if moves(self.own[j]) { successor } else { self.own[j] }
        });
        self.to_beat = warp::float_from_lane(self.own[EACH - 1].squared_distance, LANES - 1);
    }
}

impl<const EACH: usize> Collector for Ranking<EACH> {
    #[inline(always)]
    fn reach(&self) -> f32 {
        self.to_beat
    }

    #[inline(always)]
    fn is_full(&self) -> bool {
        false
    }

    #[inline(always)]
    fn offer(&mut self, first: u32, distance: f32) {
        let mut waiting = warp::ballot(distance < self.to_beat);
        while waiting != 0 {
            let next = waiting.trailing_zeros();
            let squared_distance = warp::float_from_lane(distance, next);
            self.insert(Neighbour { squared_distance, index: first + next });
            waiting &= (waiting - 1) & warp::ballot(distance < self.to_beat);
        }
    }
}

/// Fills up to `32 * EACH` slots.
#[inline(always)]
pub unsafe fn find<const EACH: usize>(parameters: &Parameters) {
    let &Parameters { search, distances, indices, is_squared } = parameters;
    let fillers = LANES * EACH as u32 - search.slots;
    let slots: [_; EACH] =
        array::from_fn(|j| (lane() * EACH as u32 + j as u32).checked_sub(fillers));
    let own = slots.map(|slot| if slot.is_some() { MISSING } else { FILLER });
    let mut ranking = Ranking { own, to_beat: MISSING.squared_distance };
    // SAFETY: no thread has returned.
    unsafe { search.scan(&mut ranking) };

    if !search.has_query() {
        return;
    }
    let first_slot = search.first_slot();
    for (slot, &Neighbour { squared_distance, index }) in slots.iter().zip(&ranking.own) {
        let Some(slot) = slot.map(|it| first_slot + u64::from(it)) else { continue };
        let distance = if is_squared { squared_distance } else { sqrt(squared_distance) };
        // SAFETY: the slot is in this warp's row, and no other lane has it.
        unsafe {
            store(distances, slot, distance);
            index.store(indices, slot);
        }
    }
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
