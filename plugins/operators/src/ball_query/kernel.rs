use trtmend_device::warp::{self, LANES, lane};
use trtmend_device::{Global, kernel};

use crate::common::search::kernel::descent::Scoring;
use crate::common::search::kernel::ranking::Rank;
use crate::common::search::kernel::scan::Collector;
use crate::common::search::kernel::{BySlots, InTree, Search};
use crate::common::tree::kernel::Tree;

trtmend_device::module!();

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Parameters {
    pub search: Search,
    pub indices: Global<u32>,
    /// The least squared distance of a hit, other than 0.
    pub least: f32,
    /// The greatest squared distance of a hit.
    pub most: f32,
    pub pads_with_first_hit: bool,
}

pub const SCAN: &BySlots<Parameters> = &[(u32::MAX, kernel!(ball_query(Parameters) = scan))];

pub const DESCEND: &BySlots<InTree<Parameters>> = &[
    (32, kernel!(ball_query_in_tree_32(InTree<Parameters>) = descend::<1>)),
    (128, kernel!(ball_query_in_tree_128(InTree<Parameters>) = descend::<4>)),
];

impl Parameters {
    #[inline(always)]
    fn is_hit(&self, distance: f32) -> bool {
        (distance <= self.most) & ((distance >= self.least) | (distance == 0.0))
    }

    /// The lowest index of a hit is -1 if there is none.
    #[inline(always)]
    fn padding(&self, first_hit: u32) -> u32 {
        if self.pads_with_first_hit { first_hit.cast_signed().max(0) } else { -1 }.cast_unsigned()
    }
}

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
        let &Parameters { search, indices, .. } = self.parameters;
        let is_hit = self.parameters.is_hit(distance);
        let hits = warp::ballot(is_hit);
        if hits == 0 {
            return;
        }
        let slot = self.count + (hits & warp::lanes_before()).count_ones();
        if is_hit & (slot < search.slots) {
            // SAFETY: only a warp with a query is offered points, and each hit has its own slot.
            unsafe { indices.at(self.first_slot + u64::from(slot)).store(first + lane()) };
        }
        self.count += hits.count_ones();
        self.first = self.first.min(first + hits.trailing_zeros());
    }
}

/// # Safety
/// As for the kernels, and the whole block makes this call.
#[inline(always)]
pub unsafe fn scan(parameters: &Parameters) {
    let Parameters { search, indices, .. } = parameters;
    let first_slot = search.first_slot();
    let mut hits = Hits { parameters, first_slot, count: 0, first: u32::MAX };
    // SAFETY: no thread has returned.
    unsafe { search.scan(&mut hits) };

    if !search.has_query() {
        return;
    }
    let padding = parameters.padding(hits.first);
    let mut slot = hits.count + lane();
    while slot < search.slots {
        // SAFETY: the slot is in this warp's row, after those of the hits.
        unsafe { indices.at(first_slot + u64::from(slot)).store(padding) };
        slot += LANES;
    }
}

/// The tree gives hits in any order, so they are ranked by index.
impl Scoring for Parameters {
    #[inline(always)]
    fn score(&self, distance: f32, index: u32) -> u32 {
        if self.is_hit(distance) { index } else { Rank::REJECTED }
    }

    #[inline(always)]
    fn least_score(&self, distance: f32, index: u32) -> u32 {
        if distance <= self.most { index } else { Rank::REJECTED }
    }
}

#[inline(always)]
unsafe fn descend<const EACH: usize>(InTree { call, tree }: &InTree<Parameters>) {
    // SAFETY: no thread has returned.
    unsafe { search_tree::<EACH>(call, tree) }
}

/// # Safety
/// As for the kernels, and the whole warp makes this call.
#[inline(always)]
pub unsafe fn search_tree<const EACH: usize>(call: &Parameters, tree: &Tree) {
    if !call.search.has_query() {
        return;
    }
    // SAFETY: the warp has a query, and the plan built the tree from these points.
    let ranking = unsafe { call.search.descend::<EACH>(tree, call) };
    let mut first_hit = Rank::REJECTED;
    ranking.for_each(|_, rank| first_hit = first_hit.min(rank.score()));
    let padding = call.padding(warp::fold::<LANES>(first_hit, u32::min));
    let first_slot = call.search.first_slot();
    ranking.for_each(|slot, rank| {
        let index = if rank.score() == Rank::REJECTED { padding } else { rank.index() };
        // SAFETY: the slot is in this warp's row, and no other lane has it.
        unsafe { call.indices.at(first_slot + u64::from(slot)).store(index) };
    });
}
