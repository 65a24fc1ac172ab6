//! Exchanges between the 32 threads of a warp. All 32 must make each call together.

use core::arch::asm;

pub const LANES: u32 = 32;

/// This thread's position in its warp, in a block of one dimension.
pub fn lane() -> u32 {
    super::thread_in_block() % LANES
}

/// One bit for each lane before this one.
pub fn lanes_before() -> u32 {
    (1 << lane()) - 1
}

/// One bit for each lane in which `holds`.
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

macro_rules! shuffle {
    ($(#[$doc:meta])* $name:ident, $mode:literal, $clamp:literal) => {
        $(#[$doc])*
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

/// Orders the warp's accesses to shared memory.
pub fn synchronize() {
    // SAFETY: touches no memory.
    unsafe { asm!("bar.warp.sync -1;", options(nostack)) }
}
