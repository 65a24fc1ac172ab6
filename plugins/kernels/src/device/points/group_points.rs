use crate::device::blend::{Tap, blend};
use crate::device::memory::Float;
use crate::points::group_points::Parameters;

#[inline(always)]
pub unsafe fn group<T: Float>(Parameters { layout, indices }: &Parameters) {
    let tap_of = |query| {
        // SAFETY: there is an index for every query.
        let [index] = unsafe { indices.row(query) };
        [Tap { offset: index as u32, inside: index.cast_unsigned() < layout.plane, weight: 1.0 }]
    };
    // SAFETY: the whole index, sign included, was compared with the plane's size.
    unsafe { blend::<T, 1>(layout, tap_of) }
}
