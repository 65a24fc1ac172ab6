use super::search::Collector;
use crate::device::global::Word;
use crate::device::warp::{self, LANES, lane};
use crate::points::ball_query::Parameters;

/// Writes hits as they come.
struct Hits<'a> {
    parameters: &'a Parameters,
    first_slot: u64,
    count: u32,
    /// The lowest index of a hit, which is -1 while there is none.
    first: u32,
}

impl Collector for Hits<'_> {
    #[inline(always)]
    fn reach(&self) -> f32 {
        self.parameters.most
    }

    #[inline(always)]
    fn is_full(&self) -> bool {
        self.count >= self.parameters.search.slots
    }

    #[inline(always)]
    fn offer(&mut self, first: u32, distance: f32) {
        let &Parameters { search, indices, least, most, .. } = self.parameters;
        let is_hit = (distance <= most) & ((distance >= least) | (distance == 0.0));
        let hits = warp::ballot(is_hit);
        if hits == 0 {
            return;
        }
        let slot = self.count + (hits & warp::lanes_before()).count_ones();
        if is_hit & (slot < search.slots) {
            // SAFETY: only a warp with a query is offered points, and each hit has its own slot.
            unsafe { (first + lane()).store(indices, self.first_slot + u64::from(slot)) };
        }
        self.count += hits.count_ones();
        self.first = self.first.min(first + hits.trailing_zeros());
    }
}

#[inline(always)]
pub unsafe fn query(parameters: &Parameters) {
    let Parameters { search, indices, pads_with_first_hit, .. } = parameters;
    let first_slot = search.first_slot();
    let mut hits = Hits { parameters, first_slot, count: 0, first: u32::MAX };
    // SAFETY: no thread has returned.
    unsafe { search.scan(&mut hits) };

    if !search.has_query() {
        return;
    }
    let padding = if *pads_with_first_hit { hits.first.cast_signed().max(0) } else { -1 };
    let mut slot = hits.count + lane();
    while slot < search.slots {
        // SAFETY: the slot is in this warp's row, after those of the hits.
        unsafe { padding.cast_unsigned().store(*indices, first_slot + u64::from(slot)) };
        slot += LANES;
    }
}
