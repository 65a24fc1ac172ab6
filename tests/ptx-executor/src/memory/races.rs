//! Finds conflicting shared-memory accesses that no barrier or warp sync puts in order.
//!
//! It tracks what happens before what, so a race is found whichever thread ran first here.

use std::ops::Range;

use super::Request;
use crate::error::{Access, Cause, LaneResult};
use crate::lanes::{ALL_LANES, LaneMask, WARP_SIZE, each_lane, first_lane};

/// Advances at every barrier and warp sync.
type Time = u32;

const MAX_DEFERRED_READS: usize = 1 << 12;

pub struct RaceDetector {
    /// For each granule and kind of access, who made it.
    history: Vec<[Accessors; 3]>,
    granule_bits: u32,
    clock: Clock,
    /// Between most pairs of barriers a block only reads, so reads wait here for a first update.
    deferred_reads: Vec<Request>,
    is_updated_since_barrier: bool,
}

struct Clock {
    now: Time,
    last_barrier: Time,
    /// `[thread][lane]`: what that lane of the thread's warp did before this time is ordered before
    /// whatever the thread does next.
    synchronized: Vec<[Time; WARP_SIZE]>,
}

/// The threads whose accesses no later access of the same kind is known to follow.
#[derive(Clone, Default)]
struct Accessors {
    /// Of the latest access.
    time: Time,
    warp: u16,
    lanes: LaneMask,
    /// Only once `lanes` have differed in their times, which takes a sync of part of a warp.
    lane_times: Option<Box<[Time; WARP_SIZE]>>,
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
            deferred_reads: Vec::new(),
            is_updated_since_barrier: false,
        }
    }

    pub fn barrier(&mut self) {
        self.clock.now += 1;
        self.clock.last_barrier = self.clock.now;
        self.deferred_reads.clear();
        self.is_updated_since_barrier = false;
    }

    pub fn warp_sync(&mut self, warp: usize, members: LaneMask) {
        self.note_deferred_reads();
        self.clock.now += 1;
        let threads = &mut self.clock.synchronized[warp * WARP_SIZE..][..WARP_SIZE];
        let mut joined = [self.clock.now; WARP_SIZE];
        for absent in each_lane(ALL_LANES & !members) {
            joined[absent] =
                each_lane(members).map(|lane| threads[lane][absent]).fold(0, Time::max);
        }
        each_lane(members).for_each(|lane| threads[lane] = joined);
    }

    /// Fails if the request races with an earlier access, or with itself.
    pub fn record(&mut self, request: &Request) -> LaneResult {
        let access = request.kind;
        self.is_updated_since_barrier |= access != Access::Read;
        if !self.is_updated_since_barrier && self.deferred_reads.len() < MAX_DEFERRED_READS {
            self.deferred_reads.push(request.clone());
            return Ok(());
        }
        self.note_deferred_reads();
        let conflicting: &[_] = match access {
            Access::Read => &[Access::Write, Access::Atomic],
            Access::Write => &[Access::Write, Access::Atomic, Access::Read],
            Access::Atomic => &[Access::Write, Access::Read],
        };
        for lane in each_lane(request.lanes) {
            let (thread, offset) = (request.warp * WARP_SIZE + lane, request.positions[lane]);
            let granules = self.granules(offset, request.size);
            for history in &mut self.history[granules] {
                for &earlier in conflicting {
                    if let Some(other) =
                        history[earlier as usize].unordered_with(thread, &self.clock)
                    {
                        return Err(Cause::Race { offset, access, earlier, other }.in_lane(lane));
                    }
                }
                history[access as usize].add(thread, &self.clock);
            }
        }
        Ok(())
    }

    fn note_deferred_reads(&mut self) {
        for read in &self.deferred_reads {
            for lane in each_lane(read.lanes) {
                let granules = self.granules(read.positions[lane], read.size);
                for history in &mut self.history[granules] {
                    history[Access::Read as usize].add(read.warp * WARP_SIZE + lane, &self.clock);
                }
            }
        }
        self.deferred_reads.clear();
    }

    #[inline]
    fn granules(&self, offset: usize, size: usize) -> Range<usize> {
        offset >> self.granule_bits..(offset + size) >> self.granule_bits
    }
}

impl Accessors {
    #[inline]
    fn unordered_with(&self, thread: usize, clock: &Clock) -> Option<usize> {
        if self.time < clock.last_barrier {
            return None;
        }
        let is_same_warp = usize::from(self.warp) == thread / WARP_SIZE;
        let lanes = if is_same_warp { self.unordered_lanes(thread, clock) } else { self.lanes };
        (lanes != 0).then(|| self.thread(lanes)).or(self.outsider.map(usize::from))
    }

    #[inline]
    fn add(&mut self, thread: usize, clock: &Clock) {
        let (warp, lane) = ((thread / WARP_SIZE) as u16, thread % WARP_SIZE);
        if self.time < clock.last_barrier {
            (self.lanes, self.outsider) = (0, None);
        } else if self.warp != warp {
            (self.lanes, self.outsider) = (0, Some(self.thread(self.lanes) as u16));
        } else {
            self.lanes = self.unordered_lanes(thread, clock);
            if self.lanes != 0 && self.time != clock.now {
                self.lane_times.get_or_insert_with(|| Box::new([self.time; WARP_SIZE]));
            }
        }
        (self.time, self.warp) = (clock.now, warp);
        self.lanes |= 1 << lane;
        if let Some(times) = &mut self.lane_times {
            times[lane] = clock.now;
        }
    }

    /// The other lanes of the thread's own warp whose accesses it is not known to follow.
    #[inline]
    fn unordered_lanes(&self, thread: usize, clock: &Clock) -> LaneMask {
        let others = self.lanes & !(1 << (thread % WARP_SIZE));
        if self.time == clock.now && self.lane_times.is_none() {
            return others;
        }
        let time = |lane: usize| self.lane_times.as_ref().map_or(self.time, |times| times[lane]);
        each_lane(others)
            .filter(|&lane| time(lane) >= clock.synchronized[thread][lane])
            .fold(0, |lanes, lane| lanes | 1 << lane)
    }

    fn thread(&self, lanes: LaneMask) -> usize {
        usize::from(self.warp) * WARP_SIZE + first_lane(lanes)
    }
}
