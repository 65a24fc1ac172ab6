//! A warp's values side by side, and sets of its lanes.

use crate::simd::vectorized;

pub const WARP_SIZE: usize = 32;

/// One value per lane, zero-extended from its register's width.
pub type Lanes = [u64; WARP_SIZE];

/// Bit `n` stands for lane `n`.
pub type LaneMask = u32;

pub const ALL_LANES: LaneMask = LaneMask::MAX;

#[inline]
pub fn each_lane(mut lanes: LaneMask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (lanes != 0).then(|| first_lane(lanes));
        lanes &= lanes.wrapping_sub(1);
        lane
    })
}

#[inline]
pub fn first_lane(lanes: LaneMask) -> usize {
    lanes.trailing_zeros() as usize % WARP_SIZE
}

#[inline(always)]
pub fn lanes_where(values: &Lanes, test: impl Fn(u64) -> bool) -> LaneMask {
    let mut lanes = 0;
    for (lane, &value) in values.iter().enumerate() {
        lanes |= if test(value) { 1_u64 << lane } else { 0 };
    }
    lanes as LaneMask
}

/// An instruction's arithmetic, from its sources to one result. It runs on inactive lanes too, so
/// it must accept any bits.
pub type Formula = Box<dyn Fn(&[&Lanes; 4], &mut Lanes) + Send + Sync>;

pub fn lanewise(scalar: impl Fn([u64; 4]) -> u64 + Send + Sync + 'static) -> Formula {
    Box::new(move |sources, result| {
        vectorized(
            #[inline(always)]
            || apply(&scalar, *sources, result),
        )
    })
}

#[inline(always)]
fn apply(scalar: &impl Fn([u64; 4]) -> u64, [a, b, c, d]: [&Lanes; 4], result: &mut Lanes) {
    for lane in 0..WARP_SIZE {
        result[lane] = scalar([a[lane], b[lane], c[lane], d[lane]]);
    }
}
