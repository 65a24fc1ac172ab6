use core::array;

use crate::device::blend::{Tap, blend};
use crate::device::memory::Float;
use crate::points::three_interpolate::Parameters;

#[inline(always)]
pub unsafe fn interpolate<T: Float>(Parameters { layout, indices, weights }: &Parameters) {
    let taps_of = |query| {
        // SAFETY: both have a row for every query.
        let (indices, weights) = unsafe { (indices.row::<3>(query), weights.row::<3>(query)) };
        array::from_fn(|j| Tap {
            offset: indices[j] as u32,
            inside: indices[j].cast_unsigned() < layout.plane,
            weight: weights[j],
        })
    };
    // SAFETY: the whole index, sign included, was compared with the plane's size.
    unsafe { blend::<T, 3>(layout, taps_of) }
}
