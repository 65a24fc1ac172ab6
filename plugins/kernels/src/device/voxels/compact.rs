use core::array;

use super::block::{Chunk, Scan};
use super::{word, word_or};
use crate::device::global::Word;
use crate::device::{block_x, thread_in_block};
use crate::voxels::THREADS;
use crate::voxels::compact::Parameters;

const ROWS_PER_THREAD: usize = 4;

/// # Safety
/// As for the kernels, and `chunk` is this block's.
#[inline(always)]
unsafe fn keeps(p: &Parameters, chunk: &Chunk, row: u32) -> bool {
    // SAFETY: the row is in the chunk.
    row < chunk.end && unsafe { word_or(p.mask, chunk.base + row, 1) } != 0
}

#[inline(always)]
pub unsafe fn count(p: &Parameters) {
    let chunk = p.chunks.own();
    let (mut own, mut row) = (0, chunk.start + thread_in_block());
    // SAFETY: `counts` has a word for each block.
    unsafe {
        while row < chunk.end {
            own += u32::from(keeps(p, &chunk, row));
            row += THREADS;
        }
        let (_, total) = Scan::new().sums(own);
        if thread_in_block() == 0 {
            total.store(p.counts, block_x().into());
        }
    }
}

#[inline(always)]
pub unsafe fn list(p: &Parameters) {
    let (chunk, scan, thread) = (p.chunks.own(), Scan::new(), thread_in_block());
    // SAFETY: only earlier chunks' counts are read, and a kept row's rank is at most its number.
    unsafe {
        let earlier = if thread < chunk.number {
            word(p.counts, block_x() - chunk.number + thread)
        } else {
            0
        };
        let (_, mut listed) = scan.sums(earlier);
        let mut tile = chunk.start;
        while tile < chunk.end {
            let first = tile + thread * ROWS_PER_THREAD as u32;
            let kept: [bool; ROWS_PER_THREAD] =
                array::from_fn(|offset| keeps(p, &chunk, first + offset as u32));
            let (before, total) = scan.sums(kept.iter().map(|&it| u32::from(it)).sum());
            let mut rank = listed + before;
            for (row, &is_kept) in (first..).zip(&kept) {
                if is_kept {
                    row.store(p.kept.rows, (chunk.base + rank).into());
                    rank += 1;
                }
            }
            listed += total;
            tile += THREADS * ROWS_PER_THREAD as u32;
        }
        if thread == 0 && chunk.number + 1 == p.chunks.per_item.get() {
            listed.store(p.kept.totals, chunk.item.into());
        }
    }
}
