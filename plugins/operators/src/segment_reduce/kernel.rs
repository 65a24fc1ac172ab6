//! A team of threads makes each element of the output. A thread's neighbours in its warp have the
//! next columns, so that they read a row together.

use core::array;
use core::num::NonZeroU32;

use trtmend_device::{
    Floats, Indices, Kernel, Shared, THREADS, barrier, block_x, kernel, thread_in_block,
};

trtmend_device::module!();

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Parameters {
    pub data: Floats,
    pub pointers: Indices,
    pub output: Floats,
    pub rows: u32,
    pub columns: NonZeroU32,
    /// Of the output. Like those of the data, they are fewer than 2^31.
    pub elements: u32,
    /// The threads of a team, a power of two.
    pub team: u32,
    /// The teams of a block.
    pub teams: NonZeroU32,
    pub is_mean: bool,
}

pub const SUM: Kernel<Parameters> = kernel!(segment_sum(Parameters) = sum);
pub const MAXIMUM: Kernel<Parameters> = kernel!(segment_maximum(Parameters) = maximum);
pub const MINIMUM: Kernel<Parameters> = kernel!(segment_minimum(Parameters) = minimum);

/// The loads that a thread has in flight.
const AT_ONCE: usize = 4;

#[inline(always)]
unsafe fn sum(p: &Parameters) {
    // SAFETY: as for this kernel.
    unsafe { reduce(p, 0.0, |a, b| a + b) }
}

#[inline(always)]
unsafe fn maximum(p: &Parameters) {
    // SAFETY: as for this kernel.
    unsafe { reduce(p, f32::NEG_INFINITY, |a, b| if (a > b) | a.is_nan() { a } else { b }) }
}

#[inline(always)]
unsafe fn minimum(p: &Parameters) {
    // SAFETY: as for this kernel.
    unsafe { reduce(p, f32::INFINITY, |a, b| if (a < b) | a.is_nan() { a } else { b }) }
}

/// # Safety
/// As for the kernels. The whole block makes this call.
#[inline(always)]
unsafe fn reduce(p: &Parameters, neutral: f32, combine: impl Fn(f32, f32) -> f32) {
    let totals = Shared::allocate::<{ THREADS as usize }>();
    let (member, team) = (thread_in_block() / p.teams, thread_in_block() % p.teams);
    let element = block_x() * p.teams.get() + team;
    // Spare teams repeat the last element, so that they reach the barrier.
    let own = element.min(p.elements - 1);
    let (segment, column) = (own / p.columns, own % p.columns);
    let within = |pointer: i64| pointer.max(0).min(p.rows.into()) as u32;
    // SAFETY: there is one more pointer than segments.
    let [[start], [end]] = unsafe { p.pointers.rows([segment, segment + 1], within) };

    let (mut total, mut first) = (neutral, start + member);
    while first < end {
        let rows: [u32; AT_ONCE] = array::from_fn(|j| first + j as u32 * p.team);
        let places = rows.map(|row| row.min(end - 1) * p.columns.get() + column);
        // SAFETY: `end` is no more than the number of rows.
        let values: [[f32; 1]; AT_ONCE] = unsafe { p.data.rows(places) };
        for j in 0..AT_ONCE {
            total = combine(total, if rows[j] < end { values[j][0] } else { neutral });
        }
        first += AT_ONCE as u32 * p.team;
    }

    // SAFETY: each thread has a word.
    unsafe { totals.store(thread_in_block(), total.to_bits()) };
    barrier();
    if member == 0 && element < p.elements {
        for other in 1..p.team {
            // SAFETY: that member wrote its word before the barrier.
            let word = unsafe { totals.load(other * p.teams.get() + team) };
            total = combine(total, f32::from_bits(word));
        }
        let total = if p.is_mean { total / (end.wrapping_sub(start)) as f32 } else { total };
        // SAFETY: no other team has this element.
        unsafe { p.output.write(element.into(), if start < end { total } else { 0.0 }) };
    }
}
