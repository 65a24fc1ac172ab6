//! Sums over the threads of a block.

use crate::shared::{Shared, barrier};
use crate::thread::THREADS;
use crate::warp::{self, LANES, from_before, lane};

/// Prefix sums across a block of [`THREADS`].
#[derive(Clone, Copy)]
pub struct Scan(Shared);

impl Scan {
    /// As for [`Shared::allocate`], a kernel calls this once.
    #[inline(always)]
    pub fn allocate() -> Self {
        Self(Shared::allocate::<{ (THREADS / LANES) as usize }>())
    }

    /// The sum of `value` over the threads before this one, and over all. All must call together.
    #[inline(always)]
    pub fn sums(self, value: u32) -> (u32, u32) {
        let mut running = value;
        for step in 0..LANES.ilog2() {
            running += from_before(running, 1 << step) * u32::from(lane() >= 1 << step);
        }
        // SAFETY: each warp writes its own word, and barriers stand on both sides of the reads.
        unsafe {
            if lane() == LANES - 1 {
                self.0.store(warp::number(), running);
            }
            barrier();
            let (mut before, mut total) = (running - value, 0);
            for (other, sum) in (0..).zip([self.0.load4(0), self.0.load4(4)].as_flattened()) {
                before += if other < warp::number() { *sum } else { 0 };
                total += sum;
            }
            barrier();
            (before, total)
        }
    }
}
