use core::array;

use trtmend_device::{Float, Floats, Half, Indices, kernel};

use crate::common::blend::kernel::staged::staged_blend;
use crate::common::blend::kernel::{Gathers, Layout, Tap, blend};

trtmend_device::module!();

/// `indices` and `weights` hold three values for each of the layout's queries.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Parameters<T> {
    pub layout: Layout<T>,
    pub indices: Indices,
    pub weights: Floats,
}

pub const FLOAT32: Gathers<Parameters<f32>> = Gathers {
    direct: kernel!(three_interpolate_f32(Parameters<f32>) = direct),
    staged: kernel!(three_interpolate_staged_f32(Parameters<f32>) = staged),
};

pub const FLOAT16: Gathers<Parameters<Half>> = Gathers {
    direct: kernel!(three_interpolate_f16(Parameters<Half>) = direct),
    staged: kernel!(three_interpolate_staged_f16(Parameters<Half>) = staged),
};

impl<T> Parameters<T> {
    /// # Safety
    /// As for the kernels, and the layout has these queries.
    #[inline(always)]
    unsafe fn taps<const Q: usize>(&self, queries: [u32; Q]) -> [[Tap; 3]; Q] {
        // SAFETY: both have a row for every query.
        let (offsets, weights): ([[_; 3]; Q], [[_; 3]; Q]) = unsafe {
            (self.indices.rows(queries, |it| self.layout.offset(it)), self.weights.rows(queries))
        };
        array::from_fn(|query| array::from_fn(|j| Tap::at(offsets[query][j], weights[query][j])))
    }
}

#[inline(always)]
unsafe fn direct<T: Float>(p: &Parameters<T>) {
    // SAFETY: `blend` asks only for the layout's queries, and `offset` checks each index.
    unsafe { blend::<T, 3>(&p.layout, |query| p.taps([query])[0]) }
}

#[inline(always)]
unsafe fn staged<T: Float>(p: &Parameters<T>) {
    // SAFETY: as in `direct`. The plan stages only a plane that fits.
    unsafe { staged_blend::<T, 3>(&p.layout, |queries| p.taps(queries)) }
}
