use super::word;
use crate::Address;
use crate::device::global::{Word, atomic_max_u64, word_if};
use crate::device::warp::{LANES, from_partner, lane};
use crate::device::{block_x, block_y, thread_in_block, thread_x};
use crate::voxels::THREADS;
use crate::voxels::fixed_shape_unique::{MEASURED_PER_THREAD, Number, Parameters};
use crate::voxels::sort::DIGIT_BITS;

const SIGN: u32 = 1 << 31;

/// The ordinal of every NaN, which no other float has.
const NAN: u32 = u32::MAX;

impl Parameters {
    fn element(&self, row: u32, column: u32) -> u64 {
        (row * self.columns.get() + column).into()
    }

    /// An unsigned number that is ordered as the element is.
    #[inline(always)]
    unsafe fn ordinal(&self, row: u32, column: u32) -> u64 {
        let element = self.element(row, column);
        if self.number == Number::Int64 {
            // SAFETY: the caller's: there is such an element.
            return unsafe { u64::load(self.rows, element) } ^ (1 << 63);
        }
        // SAFETY: as above.
        let bits = unsafe { u32::load(self.rows, element) };
        let magnitude = bits & !SIGN;
        u64::from(match self.number {
            Number::Int32 => bits ^ SIGN,
            _ if magnitude > f32::INFINITY.to_bits() => NAN,
            _ if bits == magnitude => SIGN + magnitude,
            _ => SIGN - magnitude,
        })
    }

    /// The numbers of the kept rows, wherever the last pass of the sort left them.
    #[inline(always)]
    unsafe fn order(&self) -> Address {
        // SAFETY: the caller's: `pack` has run.
        let passes = unsafe { word(self.key_bits, 0) }.div_ceil(DIGIT_BITS);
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
pub unsafe fn measure(p: &Parameters) {
    let first = block_x() * THREADS * MEASURED_PER_THREAD + thread_in_block();
    let (mut most, mut least) = (0, u64::MAX);
    // SAFETY: only kept rows are read, and `ranges` has two elements for each column.
    unsafe {
        let kept = word(p.kept, 0);
        if kept == 0 {
            return;
        }
        for round in 0..MEASURED_PER_THREAD {
            // Repeating the last row changes no range, and keeps the warp together.
            let row = word(p.sorted[0].rows, (first + round * THREADS).min(kept - 1));
            let ordinal = p.ordinal(row, block_y());
            (most, least) = (most.max(ordinal), least.min(ordinal));
        }
        let range = [warp_maximum(most), warp_maximum(!least)];
        if lane() == 0 {
            atomic_max_u64(p.ranges, u64::from(2 * block_y()), range[0]);
            atomic_max_u64(p.ranges, u64::from(2 * block_y() + 1), range[1]);
        }
    }
}

/// Writes one word of each key, in the order that the earlier words have left.
#[inline(always)]
pub unsafe fn pack(p: &Parameters) {
    let (position, first_bit) = (thread_x(), p.word * u32::BITS);
    // SAFETY: only kept rows are read. The width is written by the first launch, and read by others.
    unsafe {
        if p.word > 0 && first_bit >= word(p.key_bits, 0) {
            return;
        }
        let is_kept = position < word(p.kept, 0);
        let row = word_if(is_kept, p.sorted[0].rows, position);
        let (mut key, mut offset) = (0, 0);
        for column in (0..p.columns.get()).rev() {
            let least = !u64::load(p.ranges, (2 * column + 1).into());
            let span = u64::load(p.ranges, (2 * column).into()).saturating_sub(least);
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
            key.store(p.sorted[0].keys, position.into());
        }
        if p.word == 0 && position == 0 {
            offset.store(p.key_bits, 0);
        }
    }
}

#[inline(always)]
pub unsafe fn mark(p: &Parameters) {
    let position = thread_x();
    if position >= p.length {
        return;
    }
    // SAFETY: only kept rows are read, and `marks` has a word for every row.
    unsafe {
        let is_kept = position < word(p.kept, 0);
        let mut is_new = is_kept && position == 0;
        if is_kept && position > 0 {
            let [row, previous] = [position, position - 1].map(|it| word(p.order(), it));
            for column in 0..p.columns.get() {
                let own = p.ordinal(row, column);
                is_new |= own != p.ordinal(previous, column);
                is_new |= p.number == Number::Float32 && own == NAN.into();
            }
        }
        u32::from(is_new).store(p.marks, position.into());
    }
}

/// A thread writes one element.
#[inline(always)]
pub unsafe fn emit(p: &Parameters) {
    let (rank, column) = (thread_x() / p.columns, thread_x() % p.columns);
    if rank >= p.length {
        return;
    }
    // SAFETY: only marked rows are read, and the outputs have this element and this row.
    unsafe {
        let is_valid = rank < word(p.marked.totals, 0);
        let source =
            is_valid.then(|| p.element(word(p.order(), word(p.marked.rows, rank)), column));
        let place = thread_x().into();
        if p.number == Number::Int64 {
            source.map_or(0, |it| u64::load(p.rows, it)).store(p.unique, place);
        } else {
            source.map_or(0, |it| u32::load(p.rows, it)).store(p.unique, place);
        }
        if column == 0 {
            u32::from(is_valid).store(p.valid, rank.into());
        }
    }
}
