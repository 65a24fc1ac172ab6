use core::arch::asm;

use crate::Address;
use crate::device::memory::{Float, Half};
use crate::device::{block_x, thread_in_block, thread_x};
use crate::voxels::THREADS;
use crate::voxels::scatter_reduce::{
    Combine, Convert, ELEMENTS_PER_THREAD, HIGHEST_NAN, LOWEST_NAN, ROWS_PER_THREAD,
};

/// An atomic update that does not wait for its result. The address must hold a total.
macro_rules! reduce {
    ($instruction:literal, $total:expr, $value:expr) => {
        asm!(
            concat!("red.global.", $instruction, " [{}], {};"),
            in(reg64) $total,
            in(reg32) $value,
            options(nostack),
        )
    };
}

pub trait Reduction {
    fn merge(a: f32, b: f32) -> f32;

    /// # Safety
    /// `total` holds a float32, which is now only accessed atomically.
    unsafe fn apply(total: Address, value: f32);
}

pub struct Sum;
pub struct Product;
pub struct Maximum;
pub struct Minimum;

impl Reduction for Sum {
    fn merge(a: f32, b: f32) -> f32 {
        a + b
    }

    unsafe fn apply(total: Address, value: f32) {
        // SAFETY: the caller's.
        unsafe { reduce!("add.f32", total, value) }
    }
}

impl Reduction for Product {
    fn merge(a: f32, b: f32) -> f32 {
        a * b
    }

    /// A wrong first guess costs what a load would.
    unsafe fn apply(total: Address, value: f32) {
        let mut guess = 1_f32.to_bits();
        loop {
            let product = (f32::from_bits(guess) * value).to_bits();
            let found: u32;
            // SAFETY: the caller's.
            unsafe {
                asm!(
                    "atom.global.cas.b32 {}, [{}], {}, {};",
                    out(reg32) found,
                    in(reg64) total,
                    in(reg32) guess,
                    in(reg32) product,
                    options(nostack),
                );
            }
            if found == guess {
                return;
            }
            guess = found;
        }
    }
}

// There is no atomic maximum of floats. But a positive float compares with any other as their bits
// do when signed, and a negative one the opposite way when unsigned.

impl Reduction for Maximum {
    fn merge(a: f32, b: f32) -> f32 {
        if a > b || a.is_nan() { a } else { b }
    }

    unsafe fn apply(total: Address, value: f32) {
        let bits = bits_with_nan(value, HIGHEST_NAN);
        // SAFETY: the caller's.
        unsafe {
            match bits.cast_signed() {
                0.. => reduce!("max.s32", total, bits),
                _ => reduce!("min.u32", total, bits),
            }
        }
    }
}

impl Reduction for Minimum {
    fn merge(a: f32, b: f32) -> f32 {
        if a < b || a.is_nan() { a } else { b }
    }

    unsafe fn apply(total: Address, value: f32) {
        let bits = bits_with_nan(value, LOWEST_NAN);
        // SAFETY: the caller's.
        unsafe {
            match bits.cast_signed() {
                0.. => reduce!("min.s32", total, bits),
                _ => reduce!("max.u32", total, bits),
            }
        }
    }
}

fn bits_with_nan(value: f32, nan: u32) -> u32 {
    if value.is_nan() { nan } else { value.to_bits() }
}

#[inline(always)]
pub unsafe fn convert(p: &Convert) {
    let first = block_x() * THREADS * ELEMENTS_PER_THREAD + thread_in_block();
    let places: [_; ELEMENTS_PER_THREAD as usize] =
        core::array::from_fn(|step| first + step as u32 * THREADS);
    // SAFETY: both arrays have `elements`, which is at least 1, and each has one writer.
    unsafe {
        // Loading all before the first store lets the loads overlap.
        let values = p.from.rows(places.map(|it| it.min(p.elements - 1))).map(|[value]| value);
        for (place, value) in places.into_iter().zip(values) {
            let (exists, place) = (place < p.elements, u64::from(place));
            if p.to.is_half {
                Half::store_if(exists, p.to.address + place * Half::BYTES, value);
            } else {
                let value = f32::from_bits(bits_with_nan(value, p.nan));
                f32::store_if(exists, p.to.address + place * f32::BYTES, value);
            }
        }
    }
}

/// Neighbouring threads have neighbouring columns, so a warp's atomics share their sectors. Updates
/// in a row for one total, as sorted indices give them, are merged in a register first.
#[inline(always)]
pub unsafe fn combine<R: Reduction>(p: &Combine) {
    if thread_x() >= p.threads {
        return;
    }
    let (first, column) = (thread_x() / p.columns * ROWS_PER_THREAD, thread_x() % p.columns);
    let place = |row: u32| row * p.columns.get() + column;
    // SAFETY: only updates that exist are read, and only rows below `rows` are updated.
    unsafe {
        let sources: [_; ROWS_PER_THREAD as usize] =
            core::array::from_fn(|step| (first + step as u32).min(p.update_rows - 1));
        let rows: [[_; 1]; _] = p.indices.rows(sources, |index| {
            let index = if index < 0 { index + i64::from(p.rows) } else { index };
            if index.cast_unsigned() < p.rows.into() { index as u32 } else { p.rows }
        });
        let values: [[_; 1]; _] = p.updates.rows(sources.map(place));
        let updates: [_; ROWS_PER_THREAD as usize] = core::array::from_fn(|step| {
            let exists = first + (step as u32) < p.update_rows;
            (if exists { rows[step][0] } else { p.rows }, values[step][0])
        });
        let apply = |(row, value): (u32, f32)| {
            if row < p.rows {
                R::apply(p.totals + u64::from(place(row)) * f32::BYTES, value);
            }
        };
        let [mut pending, rest @ ..] = updates;
        for (row, value) in rest {
            if row == pending.0 {
                pending.1 = R::merge(pending.1, value);
            } else {
                apply(pending);
                pending = (row, value);
            }
        }
        apply(pending);
    }
}
