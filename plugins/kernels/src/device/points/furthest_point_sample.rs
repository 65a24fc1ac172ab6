//! Each thread has a run of consecutive points, so among equals the first lane of the first warp
//! has the lowest index, and only gaps need comparing.

use core::arch::asm;
use core::array;

use super::{Cloud, Point, squared_distance};
use crate::Address;
use crate::device::global::Word;
use crate::device::shared::{Shared, barrier};
use crate::device::warp::{self, LANES, lane};
use crate::device::{block_x, thread_in_block};
use crate::points::furthest_point_sample::{HELD, PARKED_BYTES, PARKED_IN_FLIGHT, Parameters};

/// The gap of a point that is skipped or absent. It wins only as point 0, when all have it.
const NEVER: f32 = -1.0;

#[derive(Clone, Copy)]
struct Candidate {
    point: Point,
    gap: f32,
}

#[derive(Clone, Copy)]
struct Widest {
    gap: f32,
    index: u32,
}

impl Widest {
    #[inline(always)]
    fn or_later(self, gap: f32, index: u32) -> Self {
        if gap > self.gap { Self { gap, index } } else { self }
    }

    /// The first lane that has the warp's widest gap.
    #[inline(always)]
    fn lane(self) -> u32 {
        let widen = |gap: f32, bit| gap.max(f32::from_bits(warp::from_partner(gap.to_bits(), bit)));
        let gap = [16, 8, 4, 2, 1].into_iter().fold(self.gap, widen);
        warp::ballot(self.gap == gap).trailing_zeros()
    }

    /// The index of the widest in the block.
    ///
    /// # Safety
    /// The whole block makes this call. `board` has 64 words, unused since the last barrier.
    #[inline(always)]
    unsafe fn in_block(self, board: Shared, warps: u32) -> u32 {
        let (gaps, indices) = (board, board.from(LANES));
        if lane() == self.lane() {
            // SAFETY: one lane writes its warp's words.
            unsafe {
                gaps.store(warp::number(), self.gap.to_bits());
                indices.store(warp::number(), self.index);
            }
        }
        barrier();
        let warp = lane().min(warps - 1);
        // SAFETY: every warp wrote its words before the barrier.
        let (gap, index) = unsafe { (f32::from_bits(gaps.load(warp)), indices.load(warp)) };
        warp::from_lane(index, Self { gap, index }.lane())
    }
}

#[inline(always)]
pub unsafe fn sample(parameters: &Parameters) {
    let &Parameters { points, indices, workspace, samples, threads, parked, .. } = parameters;
    // Picks take turns with two boards, so one barrier a pick is enough.
    let boards = Shared::allocate::<{ 4 * LANES as usize }>();
    // SAFETY: there is a cloud for each block.
    let cloud = unsafe { Cloud::new(points, block_x(), parameters.points_per_cloud) };
    let first = thread_in_block() * (HELD + parked);
    let candidate = |index| {
        let point = cloud.point(index);
        let is_skipped = squared_distance(point, [0.0; 3]) < parameters.least_squared_length;
        let gap = if is_skipped | (index >= cloud.length) { NEVER } else { parameters.first_gap };
        Candidate { point, gap }
    };

    let mut held: [_; HELD as usize] = array::from_fn(|j| candidate(first + j as u32));
    let stride = u64::from(threads) * PARKED_BYTES;
    let first_place = workspace
        + u64::from(block_x()) * u64::from(parked) * stride
        + u64::from(thread_in_block()) * PARKED_BYTES;
    for j in 0..parked {
        // SAFETY: this is one of the thread's own places.
        unsafe { candidate(first + HELD + j).park(first_place + u64::from(j) * stride) };
    }

    let mut pick = 0u32;
    for number in 0..samples {
        if thread_in_block() == 0 {
            let slot = u64::from(block_x()) * u64::from(samples) + u64::from(number);
            // SAFETY: the slot is in this block's row.
            unsafe { pick.store(indices, slot) };
        }
        let picked = cloud.point(pick);
        let mut widest = Widest { gap: NEVER, index: 0 };
        for (j, Candidate { point, gap }) in (0..).zip(&mut held) {
            *gap = gap.min(squared_distance(*point, picked));
            widest = widest.or_later(*gap, j);
        }

        let (mut j, mut place) = (HELD, first_place);
        while j < HELD + parked {
            // SAFETY: the thread has parked a point in each of these places.
            let fetched: [_; PARKED_IN_FLIGHT as usize] =
                array::from_fn(|ahead| unsafe { Candidate::fetch(place + ahead as u64 * stride) });
            for Candidate { point, gap } in fetched {
                let distance = squared_distance(point, picked);
                if distance < gap {
                    // SAFETY: likewise. The gap is the fourth word.
                    unsafe { distance.to_bits().store(place, 3) };
                }
                widest = widest.or_later(gap.min(distance), j);
                (j, place) = (j + 1, place + stride);
            }
        }

        widest.index += first;
        // SAFETY: this board was last read before the last pick's barrier.
        pick = unsafe { widest.in_block(boards.from(number % 2 * 2 * LANES), threads / LANES) };
    }
}

impl Candidate {
    /// # Safety
    /// `place` has room for four aligned words, which no other thread touches.
    #[inline(always)]
    unsafe fn park(self, place: Address) {
        let Self { point: [x, y, z], gap } = self;
        // SAFETY: the caller's.
        unsafe {
            asm!(
                "st.global.v4.f32 [{}], {{{}, {}, {}, {}}};",
                in(reg64) place,
                in(reg32) x,
                in(reg32) y,
                in(reg32) z,
                in(reg32) gap,
                options(nostack),
            );
        }
    }

    /// # Safety
    /// This thread has parked a point in `place`.
    #[inline(always)]
    unsafe fn fetch(place: Address) -> Self {
        let (x, y, z, gap);
        // SAFETY: the caller's.
        unsafe {
            asm!(
                "ld.global.v4.f32 {{{}, {}, {}, {}}}, [{}];",
                out(reg32) x,
                out(reg32) y,
                out(reg32) z,
                out(reg32) gap,
                in(reg64) place,
                options(readonly, nostack),
            );
        }
        Self { point: [x, y, z], gap }
    }
}
