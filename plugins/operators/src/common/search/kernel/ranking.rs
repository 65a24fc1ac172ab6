//! The best few points of a query, kept in order across its warp's registers.

use core::array;

use trtmend_device::warp::{self, LANES, lane};

/// Ordered by score and then by index: the lower, the better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank(u64);

impl Rank {
    /// The score of a point that is not wanted.
    pub const REJECTED: u32 = u32::MAX;

    /// No rejected point comes before this.
    const MISSING: Self = Self::new(Self::REJECTED, 0);

    /// No point comes before this, so it never moves.
    const FILLER: Self = Self(0);

    #[inline(always)]
    pub const fn new(score: u32, index: u32) -> Self {
        Self((score as u64) << u32::BITS | index as u64)
    }

    #[inline(always)]
    pub fn score(self) -> u32 {
        (self.0 >> u32::BITS) as u32
    }

    #[inline(always)]
    pub fn index(self) -> u32 {
        self.0 as u32
    }

    #[inline(always)]
    fn exchange(self, exchange: impl Fn(u32) -> u32) -> Self {
        Self::new(exchange(self.score()), exchange(self.index()))
    }
}

/// `EACH` places to a lane. Fillers take those that are not needed, so the one to beat is always the
/// very last. All lanes make each call together.
pub struct Ranking<const EACH: usize> {
    own: [Rank; EACH],
    fillers: u32,
    pub to_beat: Rank,
}

impl<const EACH: usize> Ranking<EACH> {
    /// For 1 to `32 * EACH` slots.
    #[inline(always)]
    pub fn new(slots: u32) -> Self {
        let fillers = LANES * EACH as u32 - slots;
        let own = array::from_fn(|j| match Self::place(j) < fillers {
            true => Rank::FILLER,
            false => Rank::MISSING,
        });
        Self { own, fillers, to_beat: Rank::MISSING }
    }

    #[inline(always)]
    fn place(j: usize) -> u32 {
        lane() * EACH as u32 + j as u32
    }

    /// Takes one point from each lane.
    #[inline(always)]
    pub fn consider(&mut self, rank: Rank) {
        let mut waiting = warp::ballot(rank < self.to_beat);
        while waiting != 0 {
            let next = waiting.trailing_zeros();
            self.insert(rank.exchange(|word| warp::from_lane(word, next)));
            waiting &= (waiting - 1) & warp::ballot(rank < self.to_beat);
        }
    }

    /// Drops the last to make room.
    #[inline(always)]
    fn insert(&mut self, new: Rank) {
        let passed_on = self.own[EACH - 1].exchange(|word| warp::from_before(word, 1));
        let passed_on = if lane() == 0 { Rank::FILLER } else { passed_on };
        self.own = array::from_fn(|j| {
            let before = if j == 0 { passed_on } else { self.own[j - 1] };
            self.own[j].min(before.max(new))
        });
        self.to_beat = self.own[EACH - 1].exchange(|word| warp::from_lane(word, LANES - 1));
    }

    /// Visits this lane's slots. One that is not filled has a rejected score and index 0.
    #[inline(always)]
    pub fn for_each(&self, mut visit: impl FnMut(u32, Rank)) {
        for (j, &rank) in self.own.iter().enumerate() {
            if let Some(slot) = Self::place(j).checked_sub(self.fillers) {
                visit(slot, rank);
            }
        }
    }
}
