use trtmend_device::{Float, Half, Indices, kernel};

use crate::common::blend::kernel::staged::staged_blend;
use crate::common::blend::kernel::{Gathers, Layout, Tap, blend};

trtmend_device::module!();

/// `indices` holds one value for each of the layout's queries.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Parameters<T> {
    pub layout: Layout<T>,
    pub indices: Indices,
}

pub const FLOAT32: Gathers<Parameters<f32>> = Gathers {
    direct: kernel!(group_points_f32(Parameters<f32>) = direct),
    staged: kernel!(group_points_staged_f32(Parameters<f32>) = staged),
};

pub const FLOAT16: Gathers<Parameters<Half>> = Gathers {
    direct: kernel!(group_points_f16(Parameters<Half>) = direct),
    staged: kernel!(group_points_staged_f16(Parameters<Half>) = staged),
};

impl<T> Parameters<T> {
    /// # Safety
    /// As for the kernels, and the layout has these queries.
    #[inline(always)]
    unsafe fn taps<const Q: usize>(&self, queries: [u32; Q]) -> [[Tap; 1]; Q] {
        // SAFETY: there is an index for every query.
        let offsets = unsafe { self.indices.rows(queries, |index| self.layout.offset(index)) };
        offsets.map(|[offset]| [Tap::at(offset, 1.0)])
    }
}

#[inline(always)]
unsafe fn direct<T: Float>(p: &Parameters<T>) {
    // SAFETY: `blend` asks only for the layout's queries, and `offset` checks each index.
    unsafe { blend::<T, 1>(&p.layout, |query| p.taps([query])[0]) }
}

#[inline(always)]
unsafe fn staged<T: Float>(p: &Parameters<T>) {
    // SAFETY: as in `direct`. The plan stages only a plane that fits.
    unsafe { staged_blend::<T, 1>(&p.layout, |queries| p.taps(queries)) }
}
