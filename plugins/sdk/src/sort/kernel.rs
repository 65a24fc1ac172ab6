//! One pass of a stable radix sort of 32-bit keys with their row numbers, within each item.

use core::array;

use trtmend_device::rows::{DIGIT_BITS, Pairs};
use trtmend_device::warp::{self, LANES, ballot, lane, lanes_before, synchronize};
use trtmend_device::{
    Global, Kernel, Scan, Shared, THREADS, barrier, block_x, kernel, thread_in_block,
};

use crate::chunks::kernel::{Chunk, Chunks, MOST_CHUNKS, TILE};

trtmend_device::module!();

pub const DIGITS: u32 = 1 << DIGIT_BITS;

/// A block ranks a tile of keys at once.
const KEYS_PER_THREAD: u32 = TILE / THREADS;

const WARPS: u32 = THREADS / LANES;

/// Counts are also summed by groups of chunks, so that a block reads few to find its offsets.
pub const CHUNKS_PER_GROUP: u32 = MOST_CHUNKS.isqrt();

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Parameters {
    pub chunks: Chunks,
    /// The digit's lowest bit. Past 31, `from` holds a later word of a longer key.
    pub first_bit: u32,
    /// The word that holds the keys' width, beyond which a pass does nothing; or null.
    pub key_bits: Global<u32>,
    /// How many rows of each item are sorted; or null for all.
    pub lengths: Global<u32>,
    pub from: Pairs,
    pub to: Pairs,
    /// `DIGITS` words for each chunk.
    pub chunk_counts: Global<u32>,
    /// `DIGITS` words for each group, zero before `COUNT`.
    pub group_counts: Global<u32>,
    /// The next pass's, which `SCATTER` clears.
    pub next_group_counts: Global<u32>,
}

pub const COUNT: Kernel<Parameters> = kernel!(sort_count(Parameters) = count);
pub const SCATTER: Kernel<Parameters> = kernel!(sort_scatter(Parameters) = scatter);

const KEYS: usize = KEYS_PER_THREAD as usize;

impl Parameters {
    /// This block's rows; `None` for every block if the keys do not have this digit.
    #[inline(always)]
    unsafe fn chunk(&self) -> Option<Chunk> {
        let chunk = self.chunks.own();
        // SAFETY: there is one width, and a length for each item.
        unsafe {
            (self.first_bit < self.key_bits.load_or(0, u32::MAX)).then(|| Chunk {
                end: chunk.end.min(self.lengths.load_or(chunk.item, u32::MAX)),
                ..chunk
            })
        }
    }

    fn digit(&self, key: u32) -> u32 {
        (key >> (self.first_bit % u32::BITS)) % DIGITS
    }

    fn groups_per_item(&self) -> u32 {
        self.chunks.per_item.get().div_ceil(CHUNKS_PER_GROUP)
    }

    /// Where one of an item's groups counts this thread's digit.
    fn group_slot(&self, item: u32, group: u32) -> u64 {
        slot(item * self.groups_per_item() + group)
    }
}

/// This thread's digit in a table with a row of counts for each chunk or group.
fn slot(row: u32) -> u64 {
    u64::from(row) * u64::from(DIGITS) + u64::from(thread_in_block())
}

#[inline(always)]
unsafe fn count(p: &Parameters) {
    let (histogram, thread) = (Shared::allocate::<{ DIGITS as usize }>(), thread_in_block());
    // SAFETY: the rows are the chunk's, and barriers part the additions from the other accesses.
    unsafe {
        let Some(chunk) = p.chunk() else { return };
        histogram.store(thread, 0);
        barrier();
        let mut row = chunk.start + thread;
        while row < chunk.end {
            histogram.add(p.digit(p.from.keys.at(chunk.base + row).load()), 1);
            row += THREADS;
        }
        barrier();
        let count = histogram.load(thread);
        p.chunk_counts.at(slot(block_x())).store(count);
        if count > 0 {
            let group = chunk.number / CHUNKS_PER_GROUP;
            p.group_counts.at(p.group_slot(chunk.item, group)).fetch_add(count);
        }
    }
}

/// Where the chunk's first key with this thread's digit goes.
#[inline(always)]
unsafe fn first_place(p: &Parameters, chunk: &Chunk) -> u32 {
    let (own_group, within) = (chunk.number / CHUNKS_PER_GROUP, chunk.number % CHUNKS_PER_GROUP);
    let (mut total, mut before) = (0, 0);
    // SAFETY: `count` has filled these rows of both tables.
    unsafe {
        let (groups, chunks) = (p.group_slot(chunk.item, 0), slot(block_x() - within));
        // Loops of constant length are unrolled, so that all the loads are in flight at once.
        let column =
            |table: Global<u32>, first: u64, rows: u32| -> [u32; CHUNKS_PER_GROUP as usize] {
                let first = table.at(first);
                array::from_fn(|row| first.at(row as u32 * DIGITS).load_if((row as u32) < rows))
            };
        let of_groups = column(p.group_counts, groups, p.groups_per_item());
        let of_chunks = column(p.chunk_counts, chunks, within);
        for (group, (of_group, of_chunk)) in (0..).zip(of_groups.iter().zip(&of_chunks)) {
            total += of_group;
            before += of_chunk + if group < own_group { *of_group } else { 0 };
        }
        if within == 0 {
            p.next_group_counts.at(p.group_slot(chunk.item, own_group)).store(0);
        }
    }
    chunk.base + Scan::allocate().sums(total).0 + before
}

/// The lanes among `lanes` whose digit is this one's.
#[inline(always)]
fn peers(digit: u32, mut lanes: u32) -> u32 {
    for bit in 0..DIGIT_BITS {
        let own = (digit >> bit) & 1;
        lanes &= ballot(own != 0) ^ own.wrapping_sub(1);
    }
    lanes
}

#[inline(always)]
unsafe fn scatter(p: &Parameters) {
    // For each warp and digit: first how many keys it has, then where the first of them goes.
    let table = Shared::allocate::<{ (WARPS * DIGITS) as usize }>();
    let (own, thread) = (table.from(warp::number() * DIGITS), thread_in_block());
    // SAFETY: the rows are the chunk's, and the places a permutation of the item's sorted rows.
    // A warp has its part of the table to itself, except between the two barriers.
    unsafe {
        let Some(chunk) = p.chunk() else { return };
        let mut next_place = first_place(p, &chunk);
        let mut tile = chunk.start;
        while tile < chunk.end {
            // A warp takes consecutive keys, so ranking by warp, round and lane is stable.
            let first = tile + warp::number() * LANES * KEYS_PER_THREAD + lane();
            let has = |round: usize| first + round as u32 * LANES < chunk.end;
            let load = |array: Global<u32>| -> [u32; KEYS] {
                array::from_fn(|it| {
                    array.at(chunk.base + first + it as u32 * LANES).load_if(has(it))
                })
            };
            let (keys, rows) = (load(p.from.keys), load(p.from.rows));

            for part in 0..DIGITS / LANES {
                own.store(part * LANES + lane(), 0);
            }
            let mut ranks = [0; KEYS];
            for (round, (rank, &key)) in ranks.iter_mut().zip(&keys).enumerate() {
                let digit = p.digit(key);
                let peers = peers(digit, ballot(has(round)));
                synchronize();
                *rank = own.load(digit) + (peers & lanes_before()).count_ones();
                synchronize();
                let is_last_peer = peers >> lane() == 1;
                if is_last_peer {
                    own.store(digit, *rank + 1);
                }
            }

            barrier();
            for warp in 0..WARPS {
                let count = table.load(warp * DIGITS + thread);
                table.store(warp * DIGITS + thread, next_place);
                next_place += count;
            }
            barrier();

            for round in 0..KEYS {
                if has(round) {
                    let place = own.load(p.digit(keys[round])) + ranks[round];
                    p.to.keys.at(place).store(keys[round]);
                    p.to.rows.at(place).store(rows[round]);
                }
            }
            synchronize();
            tile += TILE;
        }
    }
}
