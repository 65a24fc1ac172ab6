//! The boxes are sorted, a matrix of bits says which drops which, and one block reads that in order.

use core::array;
use core::num::NonZeroU32;

use trtmend_device::rows::Pairs;
use trtmend_device::warp::{self, LANES, ballot, lane, lanes_before};
use trtmend_device::{
    Floats, Global, Kernel, Shared, THREADS, barrier, block_x, kernel, thread_in_block, thread_x,
};

use crate::common::boxes::kernel::Rotated;
use crate::sort::kernel::ordinal;

trtmend_device::module!();

pub const MOST_BOXES: u32 = 1 << 16;

/// The sort key of a box that is no candidate. It comes after all others.
const LEFT_OUT: u32 = u32::MAX;

/// The rows of the matrix that a thread reads at once.
const AT_ONCE: usize = 8;

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Parameters {
    pub boxes: Floats,
    pub scores: Floats,
    /// The boxes of all items, and of one.
    pub total: u32,
    pub length: NonZeroU32,
    pub threshold: f32,
    pub max_boxes: u32,
    pub is_circle: bool,
    pub pairs: Pairs,
    /// For each sorted box: its centre, reach and sort key; and its halves, cosine and sine.
    pub places: Global<[u32; 4]>,
    pub shapes: Global<[u32; 4]>,
    /// A row of words for each sorted candidate, written from its own word on. A bit is a later box
    /// that it drops.
    pub drops: Global<u32>,
    /// Filled with -1.
    pub indices: Global<u32>,
    pub counts: Global<u32>,
}

pub const PACK: Kernel<Parameters> = kernel!(nms_pack(Parameters) = pack);
pub const GATHER: Kernel<Parameters> = kernel!(nms_gather(Parameters) = gather);
pub const COMPARE: Kernel<Parameters> = kernel!(nms_compare(Parameters) = compare);
pub const CHOOSE: Kernel<Parameters> = kernel!(nms_choose(Parameters) = choose);

impl Parameters {
    fn words(&self) -> u32 {
        self.length.get().div_ceil(LANES)
    }

    fn drops_of(&self, row: u32) -> Global<u32> {
        self.drops.at(u64::from(row) * u64::from(self.words()))
    }

    /// # Safety
    /// `GATHER` has run, and there is such a row. Its `place` has been read.
    #[inline(always)]
    unsafe fn rotated(&self, row: u32, place: [u32; 4]) -> Rotated {
        // SAFETY: see above.
        let [width, height, cos, sin] = unsafe { self.shapes.at(row).load() }.map(f32::from_bits);
        let [x, y, reach, _] = place.map(f32::from_bits);
        Rotated { centre: [x, y], reach, half: [width, height], cos, sin }
    }
}

#[inline(always)]
unsafe fn pack(p: &Parameters) {
    if thread_x() < p.total {
        // SAFETY: there is a score and a pair for each box.
        unsafe {
            let score = p.scores.read(thread_x());
            let key = if score > f32::NEG_INFINITY { !ordinal(score) } else { LEFT_OUT };
            p.pairs.keys.at(thread_x()).store(key);
            p.pairs.rows.at(thread_x()).store(thread_x() % p.length);
        }
    }
}

#[inline(always)]
unsafe fn gather(p: &Parameters) {
    let row = thread_x();
    if row < p.total {
        // SAFETY: the pairs hold positions within an item, and the workspace has this row.
        unsafe {
            let it = Rotated::new(p.boxes.row(row - row % p.length + p.pairs.rows.at(row).load()));
            let [x, y, reach] = [it.centre[0], it.centre[1], it.reach].map(f32::to_bits);
            p.places.at(row).store([x, y, reach, p.pairs.keys.at(row).load()]);
            p.shapes.at(row).store([it.half[0], it.half[1], it.cos, it.sin].map(f32::to_bits));
        }
    }
}

/// A warp writes one row of the matrix. Most pairs are far apart, which their places show.
#[inline(always)]
unsafe fn compare(p: &Parameters) {
    let row = block_x() * (THREADS / LANES) + warp::number();
    let (position, last) = (row % p.length, p.length.get() - 1);
    // SAFETY: rows are checked against the total, and positions clamped to the item.
    unsafe {
        let own = p.places.at(row.min(p.total - 1)).load();
        if row >= p.total || own[3] == LEFT_OUT {
            return;
        }
        let own = p.rotated(row, own);
        for word in position / LANES..p.words() {
            let later = word * LANES + lane();
            let other = row - position + later.min(last);
            let place = p.places.at(other).load();
            let [x, y, reach, _] = place.map(f32::from_bits);
            let mut drops = (later > position) & (later <= last) & (place[3] != LEFT_OUT);
            if p.is_circle {
                drops &= own.squared_distance_to([x, y]) <= p.threshold;
            } else {
                drops = drops
                    && own.may_touch([x, y], reach)
                    && own.iou(p.rotated(other, place)) > p.threshold;
            }
            let bits = ballot(drops);
            if lane() == 0 {
                p.drops_of(row).at(word).store(bits);
            }
        }
    }
}

/// A block has an item. All its warps work out which of the next 32 boxes are kept, and then each
/// thread marks what those drop in a later word.
#[inline(always)]
unsafe fn choose(p: &Parameters) {
    let dropped = Shared::allocate::<{ (MOST_BOXES / LANES) as usize }>();
    let (first_row, words, mut count) = (block_x() * p.length.get(), p.words(), 0);
    // SAFETY: only the rows of candidates are read, from their own word on. A word of `dropped` has
    // one writer between two barriers, and is read by others only after them.
    unsafe {
        let mut word = thread_in_block();
        while word < words {
            dropped.store(word, 0);
            word += THREADS;
        }
        for word in 0..words {
            let position = word * LANES + lane();
            let row = first_row + position.min(p.length.get() - 1);
            let is_candidate =
                (position < p.length.get()) & (p.pairs.keys.at(row).load() != LEFT_OUT);
            let own_drops = p.drops_of(row).at(word).load_if(is_candidate);
            let candidates = ballot(is_candidate);
            if candidates == 0 || count >= p.max_boxes {
                break;
            }
            barrier();
            let (mut left, mut kept) = (candidates & !dropped.load(word), 0_u32);
            while left != 0 {
                let best = left.trailing_zeros();
                kept |= 1 << best;
                left &= (left - 1) & !warp::from_lane(own_drops, best);
            }
            let slot = count + (kept & lanes_before()).count_ones();
            if warp::number() == 0 && kept >> lane() & 1 == 1 && slot < p.max_boxes {
                p.indices.at(block_x() * p.max_boxes + slot).store(p.pairs.rows.at(row).load());
            }
            count += kept.count_ones();

            let mut later = word + 1 + thread_in_block();
            while later < words {
                let (mut bits, mut rows) = (dropped.load(later), kept);
                while rows != 0 {
                    // The last row is read again if fewer are left, which changes nothing.
                    let last = u32::BITS - 1 - rows.leading_zeros();
                    let some: [u32; AT_ONCE] = array::from_fn(|_| {
                        let next = rows.trailing_zeros().min(last);
                        rows &= rows.wrapping_sub(1);
                        p.drops_of(first_row + word * LANES + next).at(later).load()
                    });
                    bits = some.into_iter().fold(bits, |all, it| all | it);
                }
                dropped.store(later, bits);
                later += THREADS;
            }
        }
        if thread_in_block() == 0 {
            p.counts.at(block_x()).store(count.min(p.max_boxes));
        }
    }
}
