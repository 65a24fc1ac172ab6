use trtmend_device::math::sqrt;
use trtmend_device::warp::{self, LANES};
use trtmend_device::{Floats, Global, kernel};

use crate::common::nearest::kernel::{ByDistance, squared_distance_of};
use crate::common::search::kernel::ranking::{Rank, Ranking};
use crate::common::search::kernel::{BySlots, InTree, Search};

trtmend_device::module!();

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Parameters {
    pub search: Search,
    pub indices: Global<u32>,
    pub weights: Floats,
    pub epsilon: f32,
    pub is_squared: bool,
}

pub const SCAN: &BySlots<Parameters> = &[(LANES, kernel!(nearest_weights(Parameters) = scan))];

pub const DESCEND: &BySlots<InTree<Parameters>> =
    &[(LANES, kernel!(nearest_weights_in_tree(InTree<Parameters>) = descend))];

#[inline(always)]
unsafe fn scan(call: &Parameters) {
    let mut ranking = Ranking::new(call.search.slots);
    // SAFETY: no thread has returned.
    unsafe {
        call.search.scan(&mut ranking);
        if call.search.has_query() {
            write(call, &ranking);
        }
    }
}

#[inline(always)]
unsafe fn descend(InTree { call, tree }: &InTree<Parameters>) {
    if call.search.has_query() {
        // SAFETY: the warp has a query, and the tree is that of these points.
        unsafe { write(call, &call.search.descend(tree, &ByDistance)) }
    }
}

/// # Safety
/// As for the kernels. The whole warp makes this call, and has a query.
#[inline(always)]
unsafe fn write(call: &Parameters, ranking: &Ranking<1>) {
    let closeness_of = |rank: Rank| {
        let squared = squared_distance_of(rank);
        1.0 / (if call.is_squared { squared } else { sqrt(squared) } + call.epsilon)
    };
    let mut closeness = 0.0;
    ranking.for_each(|_, rank| closeness = closeness_of(rank));
    let weight = closeness / warp::fold_float::<LANES>(closeness, |a, b| a + b);
    ranking.for_each(|slot, rank| {
        let slot = call.search.first_slot() + u64::from(slot);
        // SAFETY: the slot is in this warp's row, and no other lane has it.
        unsafe {
            call.weights.write(slot, weight);
            call.indices.at(slot).store(rank.index());
        }
    });
}
