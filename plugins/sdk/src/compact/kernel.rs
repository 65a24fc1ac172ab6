use core::array;

use trtmend_device::rows::Kept;
use trtmend_device::{Global, Kernel, Scan, THREADS, block_x, kernel, thread_in_block};

use crate::chunks::kernel::{Chunk, Chunks};

trtmend_device::module!();

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Parameters {
    pub chunks: Chunks,
    /// One for each row, or null to keep them all.
    pub mask: Global<u32>,
    /// One for each chunk, from `COUNT` to `LIST`.
    pub counts: Global<u32>,
    pub kept: Kept,
}

pub const COUNT: Kernel<Parameters> = kernel!(compact_count(Parameters) = count);
pub const LIST: Kernel<Parameters> = kernel!(compact_list(Parameters) = list);

const ROWS_PER_THREAD: usize = 4;

/// # Safety
/// As for the kernels, and `chunk` is this block's.
#[inline(always)]
unsafe fn keeps(p: &Parameters, chunk: &Chunk, row: u32) -> bool {
    // SAFETY: the row is in the chunk.
    row < chunk.end && unsafe { p.mask.load_or(chunk.base + row, 1) } != 0
}

#[inline(always)]
unsafe fn count(p: &Parameters) {
    let chunk = p.chunks.own();
    let (mut own, mut row) = (0, chunk.start + thread_in_block());
    // SAFETY: `counts` has a word for each block.
    unsafe {
        while row < chunk.end {
            own += u32::from(keeps(p, &chunk, row));
            row += THREADS;
        }
        let (_, total) = Scan::allocate().sums(own);
        if thread_in_block() == 0 {
            p.counts.at(block_x()).store(total);
        }
    }
}

#[inline(always)]
unsafe fn list(p: &Parameters) {
    let (chunk, scan, thread) = (p.chunks.own(), Scan::allocate(), thread_in_block());
    // SAFETY: only earlier chunks' counts are read, and a kept row's rank is at most its number.
    unsafe {
        let earlier = if thread < chunk.number {
            p.counts.at(block_x() - chunk.number + thread).load()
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
                    p.kept.rows.at(chunk.base + rank).store(row);
                    rank += 1;
                }
            }
            listed += total;
            tile += THREADS * ROWS_PER_THREAD as u32;
        }
        if thread == 0 && chunk.number + 1 == p.chunks.per_item.get() {
            p.kept.totals.at(chunk.item).store(listed);
        }
    }
}
