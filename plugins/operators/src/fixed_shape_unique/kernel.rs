//! A row's key is its columns side by side, each less its minimum and only as wide as its range.
//! The width is known only on the GPU, so the passes that it does not need return at once.

use core::num::NonZeroU32;

use trtmend_device::rows::{DIGIT_BITS, Kept, Pairs};
use trtmend_device::warp::{LANES, from_partner, lane};
use trtmend_device::{
    Global, Kernel, THREADS, block_x, block_y, kernel, thread_in_block, thread_x,
};

trtmend_device::module!();

#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    Int32,
    Int64,
    Float32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Parameters {
    pub length: u32,
    pub columns: NonZeroU32,
    pub number: Number,
    /// Which 32 bits of the keys `PACK` writes.
    pub word: u32,
    /// Like `unique`, this has words of 64 bits if the number is `Int64`.
    pub rows: Global<u32>,
    /// The word that holds how many rows the mask keeps. `sorted[0]` starts with their numbers.
    pub kept: Global<u32>,
    /// Two for each column, zero before `MEASURE`: its maximum, and its minimum's complement.
    pub ranges: Global<u64>,
    /// The word in which the first `PACK` leaves the keys' width.
    pub key_bits: Global<u32>,
    /// The passes of the sort alternate between these.
    pub sorted: [Pairs; 2],
    /// A word for each sorted row, in which `MARK` says whether it differs from the one before.
    pub marks: Global<u32>,
    pub marked: Kept,
    pub unique: Global<u32>,
    pub valid: Global<u32>,
}

/// The rows that each thread of `MEASURE` takes.
pub const MEASURED_PER_THREAD: u32 = 8;

pub const MEASURE: Kernel<Parameters> = kernel!(unique_measure(Parameters) = measure);
pub const PACK: Kernel<Parameters> = kernel!(unique_pack(Parameters) = pack);
pub const MARK: Kernel<Parameters> = kernel!(unique_mark(Parameters) = mark);
pub const EMIT: Kernel<Parameters> = kernel!(unique_emit(Parameters) = emit);

const SIGN: u32 = 1 << 31;

/// The ordinal of every NaN, which no other float has.
const NAN: u32 = u32::MAX;

impl Parameters {
    fn element(&self, row: u32, column: u32) -> u64 {
        (row * self.columns.get() + column).into()
    }

    /// An unsigned number that is ordered as the element is.
    ///
    /// # Safety
    /// As for the kernels, and there is such an element.
    #[inline(always)]
    unsafe fn ordinal(&self, row: u32, column: u32) -> u64 {
        let element = self.element(row, column);
        if self.number == Number::Int64 {
            // SAFETY: the number says how wide the elements are.
            return unsafe { self.rows.cast::<u64>().at(element).load() } ^ (1 << 63);
        }
        // SAFETY: as above.
        let bits = unsafe { self.rows.at(element).load() };
        let magnitude = bits & !SIGN;
        u64::from(match self.number {
            Number::Int32 => bits ^ SIGN,
            _ if magnitude > f32::INFINITY.to_bits() => NAN,
            _ if bits == magnitude => SIGN + magnitude,
            _ => SIGN - magnitude,
        })
    }

    /// The numbers of the kept rows, wherever the last pass of the sort left them.
    ///
    /// # Safety
    /// As for the kernels, and `pack` has run.
    #[inline(always)]
    pub unsafe fn order(&self) -> Global<u32> {
        // SAFETY: its first launch wrote the width.
        let passes = unsafe { self.key_bits.load() }.div_ceil(DIGIT_BITS);
        if passes % 2 == 0 { self.sorted[0].rows } else { self.sorted[1].rows }
    }
}

#[inline(always)]
fn warp_maximum(mut value: u64) -> u64 {
    for step in 0..LANES.ilog2() {
        let [low, high] = [value, value >> 32].map(|half| from_partner(half as u32, 1 << step));
        value = value.max(u64::from(high) << 32 | u64::from(low));
    }
    value
}

/// Finds the range of the column `block_y`.
#[inline(always)]
unsafe fn measure(p: &Parameters) {
    let first = block_x() * THREADS * MEASURED_PER_THREAD + thread_in_block();
    let (mut most, mut least) = (0, u64::MAX);
    // SAFETY: only kept rows are read, and `ranges` has two elements for each column.
    unsafe {
        let kept = p.kept.load();
        if kept == 0 {
            return;
        }
        for round in 0..MEASURED_PER_THREAD {
            // Repeating the last row changes no range, and keeps the warp together.
            let row = p.sorted[0].rows.at((first + round * THREADS).min(kept - 1)).load();
            let ordinal = p.ordinal(row, block_y());
            (most, least) = (most.max(ordinal), least.min(ordinal));
        }
        let range = [warp_maximum(most), warp_maximum(!least)];
        if lane() == 0 {
            p.ranges.at(2 * block_y()).fetch_max(range[0]);
            p.ranges.at(2 * block_y() + 1).fetch_max(range[1]);
        }
    }
}

/// Writes one word of each key, in the order that the earlier words have left.
#[inline(always)]
unsafe fn pack(p: &Parameters) {
    let (position, first_bit) = (thread_x(), p.word * u32::BITS);
    // SAFETY: only kept rows are read. The width is written by the first launch, and read by others.
    unsafe {
        if p.word > 0 && first_bit >= p.key_bits.load() {
            return;
        }
        let is_kept = position < p.kept.load();
        let row = p.sorted[0].rows.at(position).load_if(is_kept);
        let (mut key, mut offset) = (0, 0);
        for column in (0..p.columns.get()).rev() {
            let least = !p.ranges.at(2 * column + 1).load();
            let span = p.ranges.at(2 * column).load().saturating_sub(least);
            let end = offset + u64::BITS - span.leading_zeros();
            if is_kept && offset.max(first_bit) < end.min(first_bit + u32::BITS) {
                let value = p.ordinal(row, column) - least;
                key |= match offset.checked_sub(first_bit) {
                    Some(shift) => (value as u32) << shift,
                    None => (value >> (first_bit - offset)) as u32,
                };
            }
            offset = end;
        }
        if is_kept {
            p.sorted[0].keys.at(position).store(key);
        }
        if p.word == 0 && position == 0 {
            p.key_bits.store(offset);
        }
    }
}

#[inline(always)]
unsafe fn mark(p: &Parameters) {
    let position = thread_x();
    if position >= p.length {
        return;
    }
    // SAFETY: only kept rows are read, and `marks` has a word for every row.
    unsafe {
        let is_kept = position < p.kept.load();
        let mut is_new = is_kept && position == 0;
        if is_kept && position > 0 {
            let [row, previous] = [position, position - 1].map(|it| p.order().at(it).load());
            for column in 0..p.columns.get() {
                let own = p.ordinal(row, column);
                is_new |= own != p.ordinal(previous, column);
                is_new |= p.number == Number::Float32 && own == u64::from(NAN);
            }
        }
        p.marks.at(position).store(is_new.into());
    }
}

/// A thread writes one element.
#[inline(always)]
unsafe fn emit(p: &Parameters) {
    let (rank, column) = (thread_x() / p.columns, thread_x() % p.columns);
    if rank >= p.length {
        return;
    }
    // SAFETY: only marked rows are read, and the outputs have this element and this row.
    unsafe {
        let is_valid = rank < p.marked.totals.load();
        let source =
            is_valid.then(|| p.element(p.order().at(p.marked.rows.at(rank).load()).load(), column));
        if p.number == Number::Int64 {
            let element = source.map_or(0, |it| p.rows.cast::<u64>().at(it).load());
            p.unique.cast().at(thread_x()).store(element);
        } else {
            let element = source.map_or(0, |it| p.rows.at(it).load());
            p.unique.at(thread_x()).store(element);
        }
        if column == 0 {
            p.valid.at(rank).store(is_valid.into());
        }
    }
}
