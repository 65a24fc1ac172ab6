//! Exchanges between the 32 threads of a warp. All 32 must make each call together.

use crate::instruction::intrinsics;
use crate::ptx;
use crate::thread::thread_in_block;

/// The threads of a warp.
pub const LANES: u32 = 32;

#[cfg(target_arch = "nvptx64")]
const ALL_LANES: u32 = u32::MAX;

// LLVM knows that these are convergent. Inline assembly it may move or copy into a branch.
#[cfg(target_arch = "nvptx64")]
unsafe extern "unadjusted" {
    #[link_name = "llvm.nvvm.vote.ballot.sync"]
    safe fn vote_ballot(lanes: u32, holds: bool) -> u32;
    #[link_name = "llvm.nvvm.vote.any.sync"]
    safe fn vote_any(lanes: u32, holds: bool) -> bool;
    #[link_name = "llvm.nvvm.shfl.sync.idx.i32"]
    safe fn shuffle_index(lanes: u32, value: u32, lane: u32, last: u32) -> u32;
    #[link_name = "llvm.nvvm.shfl.sync.bfly.i32"]
    safe fn shuffle_butterfly(lanes: u32, value: u32, bits: u32, last: u32) -> u32;
    #[link_name = "llvm.nvvm.shfl.sync.up.i32"]
    safe fn shuffle_up(lanes: u32, value: u32, distance: u32, first: u32) -> u32;
    #[link_name = "llvm.nvvm.bar.warp.sync"]
    safe fn warp_barrier(lanes: u32);
}

/// This thread's position in its warp.
#[inline(always)]
pub fn lane() -> u32 {
    let lane;
    // SAFETY: reads a special register, which every thread has.
    unsafe { ptx!("mov.u32 {}, %laneid;", out(reg32) lane, options(pure, nomem, nostack)) };
    lane
}

/// This warp's position in its block, which has one dimension.
#[inline(always)]
pub fn number() -> u32 {
    thread_in_block() / LANES
}

/// One bit for each lane before this one.
#[inline(always)]
pub fn lanes_before() -> u32 {
    (1 << lane()) - 1
}

intrinsics! {
    /// One bit for each lane in which `holds`.
    pub fn ballot(holds: bool) -> u32 {
        vote_ballot(ALL_LANES, holds)
    }

    /// Whether `holds` in any lane.
    pub fn any(holds: bool) -> bool {
        vote_any(ALL_LANES, holds)
    }

    /// The value that `lane` has.
    pub fn from_lane(value: u32, lane: u32) -> u32 {
        shuffle_index(ALL_LANES, value, lane, LANES - 1)
    }

    /// The value of the lane whose number differs from this one's in these `bits`.
    pub fn from_partner(value: u32, bits: u32) -> u32 {
        shuffle_butterfly(ALL_LANES, value, bits, LANES - 1)
    }

    /// The value of the lane that is `distance` before this one; where there is none, its own.
    pub fn from_before(value: u32, distance: u32) -> u32 {
        shuffle_up(ALL_LANES, value, distance, 0)
    }

    /// Orders the warp's accesses to memory.
    pub fn synchronize() {
        warp_barrier(ALL_LANES);
    }
}

/// [`from_lane`], for a float.
#[inline(always)]
pub fn float_from_lane(value: f32, lane: u32) -> f32 {
    f32::from_bits(from_lane(value.to_bits(), lane))
}

/// Combines the values of each `WIDTH` lanes in a row, for all of them. Order must not matter.
#[inline(always)]
pub fn fold<const WIDTH: u32>(value: u32, combine: impl Fn(u32, u32) -> u32) -> u32 {
    (0..WIDTH.ilog2()).fold(value, |value, step| combine(value, from_partner(value, 1 << step)))
}

/// [`fold`], for floats.
#[inline(always)]
pub fn fold_float<const WIDTH: u32>(value: f32, combine: impl Fn(f32, f32) -> f32) -> f32 {
    let combine = |a, b| combine(f32::from_bits(a), f32::from_bits(b)).to_bits();
    f32::from_bits(fold::<WIDTH>(value.to_bits(), combine))
}

/// `sums + left * right` on the tensor cores, for 16 by 8 and 8 by 8 halves, two to a word.
///
/// With `g = lane / 4` and `t = lane % 4`, a lane has the elements `2t` and `2t + 1` of: the rows `g`
/// and `g + 8` of `left`; the column `g` of `right`; and the rows `g` and `g + 8` of `sums`.
#[inline(always)]
pub fn multiply_add(left: [u32; 2], right: u32, sums: [f32; 4]) -> [f32; 4] {
    let (a, b, c, d);
    // SAFETY: touches only registers. It is not `pure`, so that it stays where all lanes reach it.
    unsafe {
        ptx!(
            "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32",
            "{{{}, {}, {}, {}}}, {{{}, {}}}, {{{}}}, {{{}, {}, {}, {}}};",
            out(reg32) a,
            out(reg32) b,
            out(reg32) c,
            out(reg32) d,
            in(reg32) left[0],
            in(reg32) left[1],
            in(reg32) right,
            in(reg32) sums[0],
            in(reg32) sums[1],
            in(reg32) sums[2],
            in(reg32) sums[3],
            options(nomem, nostack),
        );
    }
    [a, b, c, d]
}
