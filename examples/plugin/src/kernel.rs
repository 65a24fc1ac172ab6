use trtmend_device::{Floats, Global, Kernel, kernel, thread_x};

trtmend_device::module!();

pub const SEARCH: Kernel<Search> = kernel!(search_sorted(Search) = search);

#[repr(C)]
pub struct Search {
    pub edges: Floats,
    pub values: Floats,
    pub places: Global<u32>,
    pub edges_per_row: u32,
    pub values_per_row: core::num::NonZeroU32,
    pub threads: u32,
    pub right: bool,
}

/// Each thread bisects its row for one value.
#[inline(always)]
unsafe fn search(p: &Search) {
    if thread_x() >= p.threads {
        return;
    }
    let row = thread_x() / p.values_per_row * p.edges_per_row;
    let (mut low, mut high) = (0, p.edges_per_row);
    // SAFETY: this thread has a value and a place of its own, and `middle` stays within the row.
    unsafe {
        let value = p.values.read(thread_x());
        while low < high {
            let middle = (low + high) / 2;
            let edge = p.edges.read(row + middle);
            let is_after = edge > value || edge == value && !p.right;
            (low, high) = if is_after { (low, middle) } else { (middle + 1, high) };
        }
        p.places.at(thread_x()).store(low);
    }
}
