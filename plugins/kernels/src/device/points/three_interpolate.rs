use core::array;

use crate::device::blend::{Tap, blend};
use crate::device::memory::Float;
use crate::device::staged_blend::staged_blend;
use crate::points::three_interpolate::Parameters;

impl Parameters {
    #[inline(always)]
    unsafe fn taps<const Q: usize>(&self, queries: [u32; Q]) -> [[Tap; 3]; Q] {
        // SAFETY: the caller's: both have a row for every query.
        let (offsets, weights): ([[_; 3]; Q], [[_; 3]; Q]) = unsafe {
            (self.indices.rows(queries, |it| self.layout.offset(it)), self.weights.rows(queries))
        };
        array::from_fn(|query| array::from_fn(|j| Tap::at(offsets[query][j], weights[query][j])))
    }
}

#[inline(always)]
pub unsafe fn direct<T: Float>(p: &Parameters) {
    // SAFETY: the caller's.
    unsafe { blend::<T, 3>(&p.layout, |query| p.taps([query])[0]) }
}

#[inline(always)]
pub unsafe fn staged<T: Float>(p: &Parameters) {
    // SAFETY: the caller's.
    unsafe { staged_blend::<T, 3>(&p.layout, |queries| p.taps(queries)) }
}
