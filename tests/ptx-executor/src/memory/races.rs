//! Finds conflicting shared-memory accesses that no barrier or warp sync puts in order.
//!
//! It tracks what happens before what, so a race is found whichever thread ran first here.

use crate::error::{Access, Cause};
use crate::lanes::{ALL_LANES, LaneMask, WARP_SIZE, each_lane, first_lane};

/// Advances at every barrier and warp sync.
type Time = u32;

pub struct RaceDetector {
    /// For each granule and kind of access, who made it.
    history: Vec<[Accessors; 3]>,
    granule_bits: u32,
    clock: Clock,
}

struct Clock {
    now: Time,
    last_barrier: Time,
    /// `[thread][lane]`: what that lane of the thread's warp did before this time is ordered before
    /// whatever the thread does next.
    synchronized: Vec<[Time; WARP_SIZE]>,
}

/// The threads whose accesses no later access of the same kind is known to follow.
#[derive(Clone, Copy, Default)]
struct Accessors {
    time: Time,
    lanes: LaneMask,
    warp: u16,
    /// A thread of some other warp. One is enough, since only a barrier orders warps.
    outsider: Option<u16>,
}

impl RaceDetector {
    /// `granule` is the size of the smallest access, a power of two.
    pub fn new(bytes: usize, granule: usize, warps: usize) -> Self {
        let synchronized = vec![[0; WARP_SIZE]; warps * WARP_SIZE];
        Self {
            history: vec![Default::default(); bytes.div_ceil(granule)],
            granule_bits: granule.trailing_zeros(),
            clock: Clock { now: 1, last_barrier: 1, synchronized },
        }
    }

    pub fn barrier(&mut self) {
        self.clock.now += 1;
        self.clock.last_barrier = self.clock.now;
    }

    pub fn warp_sync(&mut self, warp: usize, members: LaneMask) {
        self.clock.now += 1;
        let threads = &mut self.clock.synchronized[warp * WARP_SIZE..][..WARP_SIZE];
        let mut joined = [self.clock.now; WARP_SIZE];
        for absent in each_lane(ALL_LANES & !members) {
            joined[absent] =
                each_lane(members).map(|lane| threads[lane][absent]).fold(0, Time::max);
        }
        each_lane(members).for_each(|lane| threads[lane] = joined);
    }

    /// Records an access to `size` bytes of the storage, or names an earlier access that it races
    /// with and the thread that made it.
    #[inline]
    pub fn record(
        &mut self,
        access: Access,
        thread: usize,
        offset: usize,
        size: usize,
    ) -> Result<(), Cause> {
        let granules = offset >> self.granule_bits..(offset + size) >> self.granule_bits;
        for history in &mut self.history[granules] {
            for earlier in [Access::Read, Access::Write, Access::Atomic] {
                if (earlier != access || access == Access::Write)
                    && let Some(other) =
                        history[earlier as usize].unordered_with(thread, &self.clock)
                {
                    return Err(Cause::Race { offset, access, earlier, other });
                }
            }
            history[access as usize].add(thread, &self.clock);
        }
        Ok(())
    }
}

impl Accessors {
    #[inline]
    fn unordered_with(&self, thread: usize, clock: &Clock) -> Option<usize> {
        if self.time < clock.last_barrier {
            return None;
        }
        let mut lanes = self.lanes;
        if usize::from(self.warp) == thread / WARP_SIZE {
            lanes = self.unordered_lanes(thread, clock) & !(1 << (thread % WARP_SIZE));
        }
        (lanes != 0).then(|| self.thread(lanes)).or(self.outsider.map(usize::from))
    }

    #[inline]
    fn add(&mut self, thread: usize, clock: &Clock) {
        let warp = (thread / WARP_SIZE) as u16;
        let (lanes, outsider) = if self.time < clock.last_barrier {
            (0, None)
        } else if self.warp == warp {
            (self.unordered_lanes(thread, clock), self.outsider)
        } else {
            (0, Some(self.thread(self.lanes) as u16))
        };
        *self = Self { time: clock.now, lanes: lanes | 1 << (thread % WARP_SIZE), warp, outsider };
    }

    /// For a thread of the same warp.
    #[inline]
    fn unordered_lanes(&self, thread: usize, clock: &Clock) -> LaneMask {
        if self.time == clock.now {
            return self.lanes;
        }
        each_lane(self.lanes)
            .filter(|&lane| self.time >= clock.synchronized[thread][lane])
            .fold(0, |lanes, lane| lanes | 1 << lane)
    }

    fn thread(&self, lanes: LaneMask) -> usize {
        usize::from(self.warp) * WARP_SIZE + first_lane(lanes)
    }
}
