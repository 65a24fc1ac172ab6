//! Updates are combined in an array of float32 totals, which is the output itself unless that is
//! float16.

use core::num::NonZeroU32;

use trtmend_device::{
    Floats, Global, Half, Indices, Kernel, THREADS, block_x, kernel, thread_in_block, thread_x,
};

trtmend_device::module!();

/// The consecutive updates that a thread takes, in one column.
pub const ROWS_PER_THREAD: u32 = 4;

/// The elements that a thread converts, a block's width apart.
pub const ELEMENTS_PER_THREAD: u32 = 4;

/// The NaN that wins every atomic maximum.
pub const HIGHEST_NAN: u32 = 0x7fff_ffff;
/// The NaN that wins every atomic minimum.
pub const LOWEST_NAN: u32 = 0xffff_ffff;

/// Copies an array into one of another type.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Convert {
    pub elements: u32,
    /// The bits that a NaN gets.
    pub nan: u32,
    pub from: Floats,
    pub to: Floats,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Combine {
    pub threads: u32,
    pub columns: NonZeroU32,
    pub rows: u32,
    pub update_rows: u32,
    pub indices: Indices,
    pub updates: Floats,
    pub totals: Global<f32>,
}

pub const CONVERT: Kernel<Convert> = kernel!(scatter_convert(Convert) = convert);
pub const SUM: Kernel<Combine> = kernel!(scatter_sum(Combine) = combine::<Sum>);
pub const PRODUCT: Kernel<Combine> = kernel!(scatter_product(Combine) = combine::<Product>);
pub const MAXIMUM: Kernel<Combine> = kernel!(scatter_maximum(Combine) = combine::<Maximum>);
pub const MINIMUM: Kernel<Combine> = kernel!(scatter_minimum(Combine) = combine::<Minimum>);

trait Reduction {
    fn merge(a: f32, b: f32) -> f32;

    /// # Safety
    /// `total` has been written, and is now only accessed atomically.
    unsafe fn apply(total: Global<f32>, value: f32);
}

struct Sum;
struct Product;
struct Maximum;
struct Minimum;

impl Reduction for Sum {
    fn merge(a: f32, b: f32) -> f32 {
        a + b
    }

    unsafe fn apply(total: Global<f32>, value: f32) {
        // SAFETY: this update is atomic.
        unsafe { total.reduce_add(value) }
    }
}

impl Reduction for Product {
    fn merge(a: f32, b: f32) -> f32 {
        a * b
    }

    /// A wrong first guess costs what a load would.
    unsafe fn apply(total: Global<f32>, value: f32) {
        let mut guess = 1_f32.to_bits();
        loop {
            let product = (f32::from_bits(guess) * value).to_bits();
            // SAFETY: the total's bits are a word, and this update of them is atomic.
            let found = unsafe { total.cast::<u32>().compare_and_swap(guess, product) };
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

    unsafe fn apply(total: Global<f32>, value: f32) {
        let bits = bits_with_nan(value, HIGHEST_NAN);
        // SAFETY: the total's bits are an integer of either kind, and both updates are atomic.
        unsafe {
            match bits.cast_signed() {
                signed @ 0.. => total.cast::<i32>().reduce_max(signed),
                _ => total.cast::<u32>().reduce_min(bits),
            }
        }
    }
}

impl Reduction for Minimum {
    fn merge(a: f32, b: f32) -> f32 {
        if a < b || a.is_nan() { a } else { b }
    }

    unsafe fn apply(total: Global<f32>, value: f32) {
        let bits = bits_with_nan(value, LOWEST_NAN);
        // SAFETY: the total's bits are an integer of either kind, and both updates are atomic.
        unsafe {
            match bits.cast_signed() {
                signed @ 0.. => total.cast::<i32>().reduce_min(signed),
                _ => total.cast::<u32>().reduce_max(bits),
            }
        }
    }
}

fn bits_with_nan(value: f32, nan: u32) -> u32 {
    if value.is_nan() { nan } else { value.to_bits() }
}

#[inline(always)]
unsafe fn convert(p: &Convert) {
    let first = block_x() * THREADS * ELEMENTS_PER_THREAD + thread_in_block();
    let places: [_; ELEMENTS_PER_THREAD as usize] =
        core::array::from_fn(|step| first + step as u32 * THREADS);
    // SAFETY: both arrays have `elements`, which is at least 1, and each has one writer.
    unsafe {
        // Loading all before the first store lets the loads overlap.
        let values = p.from.rows(places.map(|it| it.min(p.elements - 1))).map(|[value]| value);
        for (place, value) in places.into_iter().zip(values) {
            let exists = place < p.elements;
            if p.to.is_half() {
                p.to.cast::<Half>().at(place).write_if(exists, value);
            } else {
                let value = f32::from_bits(bits_with_nan(value, p.nan));
                p.to.cast::<f32>().at(place).write_if(exists, value);
            }
        }
    }
}

/// Neighbouring threads have neighbouring columns, so a warp's atomics share their sectors. Updates
/// in a row for one total, as sorted indices give them, are merged in a register first.
#[inline(always)]
unsafe fn combine<R: Reduction>(p: &Combine) {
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
                R::apply(p.totals.at(place(row)), value);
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
