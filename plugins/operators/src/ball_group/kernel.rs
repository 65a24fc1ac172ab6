use trtmend_device::warp::{self, LANES, lane};
use trtmend_device::{Floats, kernel};

use crate::ball_query::kernel as ball_query;
use crate::common::cloud::kernel::Cloud;
use crate::common::search::kernel::{BySlots, InTree};

trtmend_device::module!();

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Parameters {
    pub query: ball_query::Parameters,
    /// (cloud, 3, query, slot)
    pub offsets: Floats,
}

pub const SCAN: &BySlots<Parameters> = &[(u32::MAX, kernel!(ball_group(Parameters) = scan))];

pub const DESCEND: &BySlots<InTree<Parameters>> = &[
    (32, kernel!(ball_group_in_tree_32(InTree<Parameters>) = descend::<1>)),
    (128, kernel!(ball_group_in_tree_128(InTree<Parameters>) = descend::<4>)),
];

#[inline(always)]
unsafe fn scan(call: &Parameters) {
    // SAFETY: no thread has returned, and the search fills each row of indices.
    unsafe {
        ball_query::scan(&call.query);
        centre(call);
    }
}

#[inline(always)]
unsafe fn descend<const EACH: usize>(InTree { call, tree }: &InTree<Parameters>) {
    // SAFETY: as in `scan`.
    unsafe {
        ball_query::search_tree::<EACH>(&call.query, tree);
        centre(call);
    }
}

/// # Safety
/// As for the kernels. The whole warp makes this call, after it has written its row of indices.
#[inline(always)]
unsafe fn centre(Parameters { query, offsets }: &Parameters) {
    let search = &query.search;
    if !search.has_query() {
        return;
    }
    warp::synchronize();
    let (cloud, own) = search.place();
    // SAFETY: the warp has a query, so its cloud exists.
    let (points, centre) = unsafe {
        let points = Cloud::new(search.points, cloud, search.points_per_cloud);
        (points, Cloud::new(search.queries, cloud, search.queries_per_cloud).point(own))
    };
    let plane = u64::from(search.queries_per_cloud) * u64::from(search.slots);
    let mut slot = lane();
    while slot < search.slots {
        let place = search.first_slot() + u64::from(slot);
        // SAFETY: the slot is in this warp's row.
        let index = unsafe { query.indices.at(place).load() };
        let point = if index < points.length { points.point(index) } else { [0.0; 3] };
        for axis in 0..3 {
            let planes_before = 2 * u64::from(cloud) + axis as u64;
            // SAFETY: each earlier cloud has two more planes here than among the indices.
            unsafe { offsets.write(place + planes_before * plane, point[axis] - centre[axis]) };
        }
        slot += LANES;
    }
}
