//! Steps one warp through the code.

use super::access::Spaces;
use super::collective::{check_members, exchange};
use super::paths::{Path, Paths, Stalled};
use super::registers::Registers;
use crate::error::{Cause, LaneFault, LaneResult};
use crate::kernel::{Kernel, Operation, Register};
use crate::lanes::{ALL_LANES, LaneMask, WARP_SIZE, each_lane, first_lane};
use crate::simd::vectorized;

/// A warp yields after about this many instructions, so one that polls lets the others run.
const TIME_SLICE: u64 = 1 << 14;

pub struct Warp {
    pub index: usize,
    /// All lanes, except in the last warp of some blocks.
    pub threads: LaneMask,
    pub registers: Registers,
    pub state: State,
    paths: Paths,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    /// With the instruction that it ran last.
    Running(usize),
    AtBarrier(usize),
    Exited,
}

/// A fault, and the instruction that it happened at.
pub type WarpFault = (usize, Box<LaneFault>);

/// What becomes of the lanes that ran an instruction.
enum Flow {
    Continue,
    /// They branched or exited.
    Leave,
    Barrier,
    /// They need lanes that have not arrived.
    Stall(Box<LaneFault>),
}

impl Warp {
    pub fn new(index: usize, block_threads: usize, kernel: &Kernel) -> Self {
        let missing = ((index + 1) * WARP_SIZE).saturating_sub(block_threads);
        Self {
            index,
            threads: ALL_LANES >> missing,
            registers: Registers::new(kernel.register_count),
            state: State::Exited,
            paths: Paths::default(),
        }
    }

    pub fn start(&mut self) {
        self.paths.add(Path { rank: 0, at: 0, lanes: self.threads });
        self.state = State::Running(0);
    }

    /// A lane that runs next.
    pub fn next_lane(&self) -> usize {
        self.paths.first().map_or(0, |path| first_lane(path.lanes))
    }

    /// Runs until the warp exits, reaches a barrier or has had its turn.
    pub fn run(&mut self, kernel: &Kernel, spaces: &mut Spaces) -> Result<(), WarpFault> {
        let deadline = spaces.counts.warp_instructions + TIME_SLICE;
        while let Some(path) = self.paths.take_first() {
            self.state = vectorized(
                #[inline(always)]
                || self.follow(path, kernel, spaces),
            )?;
            if matches!(self.state, State::AtBarrier(_))
                || spaces.counts.warp_instructions > deadline
            {
                return Ok(());
            }
        }
        self.state = State::Exited;
        self.paths
            .stalled
            .drain(..)
            .next()
            .map_or(Ok(()), |stalled| Err((stalled.at, stalled.fault)))
    }

    /// Runs one path until it branches, waits or catches up with another.
    #[inline(always)]
    fn follow(
        &mut self,
        path: Path,
        kernel: &Kernel,
        spaces: &mut Spaces,
    ) -> Result<State, WarpFault> {
        let Path { mut at, mut lanes, .. } = path;
        let next_path_rank = self.paths.first().map_or(u32::MAX, |path| path.rank);
        loop {
            spaces.counts.warp_instructions += 1;
            lanes |= self.paths.take_stalled(at);
            let active = match kernel.code[at].guard {
                Some(guard) => self.registers.test(guard, lanes).map_err(|fault| (at, fault))?,
                None => lanes,
            };
            let flow = match active {
                0 => Flow::Continue,
                _ => self.execute(at, active, kernel, spaces).map_err(|fault| (at, fault))?,
            };
            match flow {
                Flow::Continue if kernel.order.rank(at, at + 1) < next_path_rank => {
                    at += 1;
                    continue;
                }
                Flow::Continue | Flow::Barrier => self.go(kernel, at, at + 1, lanes),
                Flow::Leave => self.go(kernel, at, at + 1, lanes & !active),
                Flow::Stall(fault) => {
                    self.paths.stalled.push(Stalled { at, lanes, fault });
                    return Ok(State::Running(at));
                }
            }
            let is_barrier = matches!(flow, Flow::Barrier);
            return Ok(if is_barrier { State::AtBarrier(at) } else { State::Running(at) });
        }
    }

    #[inline(always)]
    fn execute(
        &mut self,
        at: usize,
        lanes: LaneMask,
        kernel: &Kernel,
        spaces: &mut Spaces,
    ) -> LaneResult<Flow> {
        let registers = &mut self.registers;
        match &kernel.code[at].operation {
            Operation::Compute(compute) => registers.compute(compute, lanes),
            Operation::Memory(access) => spaces.access(access, self.index, lanes, registers)?,
            Operation::Collective { members, collective } => {
                let members = registers.require(*members, lanes, "a member mask")?;
                match check_members(members, lanes, self.threads) {
                    Ok(groups) => {
                        for group in groups {
                            exchange(collective, self.index, group, registers, &mut spaces.races)?;
                        }
                    }
                    Err(fault) => return Ok(Flow::Stall(fault)),
                }
            }
            Operation::ActiveMask(result) => registers.broadcast(*result, lanes, lanes.into()),
            Operation::Barrier(_) if lanes == self.threads => return Ok(Flow::Barrier),
            Operation::Barrier(_) => {
                let absent = self.index * WARP_SIZE + first_lane(self.threads & !lanes);
                return Ok(Flow::Stall(
                    Cause::DivergentBarrier { absent }.in_lane(first_lane(lanes)),
                ));
            }
            Operation::Branch { targets, index } => {
                self.branch(kernel, at, targets, *index, lanes)?;
                return Ok(Flow::Leave);
            }
            Operation::Exit => return Ok(Flow::Leave),
            Operation::Trap => return Err(Cause::Trap.in_lane(first_lane(lanes))),
            Operation::Nothing => {}
        }
        Ok(Flow::Continue)
    }

    fn branch(
        &mut self,
        kernel: &Kernel,
        from: usize,
        targets: &[usize],
        index: Option<Register>,
        lanes: LaneMask,
    ) -> LaneResult {
        let Some(index) = index else {
            self.go(kernel, from, targets[0], lanes);
            return Ok(());
        };
        let indices = *self.registers.require(index, lanes, "a branch index")?;
        for lane in each_lane(lanes) {
            let index = indices[lane];
            let target = targets.get(index as usize);
            let target = target.ok_or_else(|| Cause::BranchIndex { index }.in_lane(lane))?;
            self.go(kernel, from, *target, 1 << lane);
        }
        Ok(())
    }

    #[inline]
    fn go(&mut self, kernel: &Kernel, from: usize, to: usize, lanes: LaneMask) {
        if lanes != 0 {
            self.paths.add(Path { rank: kernel.order.rank(from, to), at: to, lanes });
        }
    }
}
