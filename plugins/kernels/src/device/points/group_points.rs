use crate::device::blend::{Tap, blend};
use crate::device::memory::Float;
use crate::device::staged_blend::staged_blend;
use crate::points::group_points::Parameters;

impl Parameters {
    #[inline(always)]
    unsafe fn taps<const Q: usize>(&self, queries: [u32; Q]) -> [[Tap; 1]; Q] {
        // SAFETY: the caller's: there is an index for every query.
        let offsets = unsafe { self.indices.rows(queries, |index| self.layout.offset(index)) };
        offsets.map(|[offset]| [Tap::at(offset, 1.0)])
    }
}

#[inline(always)]
pub unsafe fn direct<T: Float>(p: &Parameters) {
    // SAFETY: the caller's.
    unsafe { blend::<T, 1>(&p.layout, |query| p.taps([query])[0]) }
}

#[inline(always)]
pub unsafe fn staged<T: Float>(p: &Parameters) {
    // SAFETY: the caller's.
    unsafe { staged_blend::<T, 1>(&p.layout, |queries| p.taps(queries)) }
}
