//! Exchanges between the 32 threads of a warp. All 32 must make each call together.

use core::arch::asm;

pub const LANES: u32 = 32;

/// This thread's position in its warp.
#[inline(always)]
pub fn lane() -> u32 {
    let lane;
    // SAFETY: reads a special register, which every thread has.
    unsafe { asm!("mov.u32 {}, %laneid;", out(reg32) lane, options(pure, nomem, nostack)) };
    lane
}

/// This warp's position in its block, which has one dimension.
#[inline(always)]
pub fn number() -> u32 {
    super::thread_in_block() / LANES
}

/// One bit for each lane before this one.
#[inline(always)]
pub fn lanes_before() -> u32 {
    (1 << lane()) - 1
}

/// One bit for each lane in which `holds`.
#[inline(always)]
pub fn ballot(holds: bool) -> u32 {
    let lanes;
    // SAFETY: touches no memory.
    unsafe {
        asm!(
            "{{ .reg .pred %holds; setp.ne.u32 %holds, {1}, 0;",
            "vote.sync.ballot.b32 {0}, %holds, -1; }}",
            out(reg32) lanes,
            in(reg32) u32::from(holds),
            options(nostack),
        );
    }
    lanes
}

/// Whether `holds` in any lane.
#[inline(always)]
pub fn any(holds: bool) -> bool {
    ballot(holds) != 0
}

macro_rules! shuffle {
    ($(#[$doc:meta])* $name:ident, $mode:literal, $clamp:literal) => {
        $(#[$doc])*
        #[inline(always)]
        pub fn $name(value: u32, operand: u32) -> u32 {
            let result;
            // SAFETY: touches no memory.
            unsafe {
                asm!(
                    concat!("shfl.sync.", $mode, ".b32 {}, {}, {}, ", $clamp, ", -1;"),
                    out(reg32) result,
                    in(reg32) value,
                    in(reg32) operand,
                    options(nostack),
                );
            }
            result
        }
    };
}

shuffle!(
    /// The value of lane `operand`.
    from_lane, "idx", 31
);
shuffle!(
    /// The value of the lane whose number differs from this one's in the bits of `operand`.
    from_partner, "bfly", 31
);
shuffle!(
    /// The value of the lane `operand` before this one; where there is none, its own.
    from_before, "up", 0
);

/// [`from_lane`], for a float.
#[inline(always)]
pub fn float_from_lane(value: f32, lane: u32) -> f32 {
    f32::from_bits(from_lane(value.to_bits(), lane))
}

/// Orders the warp's accesses to shared memory.
#[inline(always)]
pub fn synchronize() {
    // SAFETY: touches no memory.
    unsafe { asm!("bar.warp.sync -1;", options(nostack)) }
}
