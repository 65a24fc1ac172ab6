//! Runs the warps of a block in turn, and holds them at barriers.

use super::access::Spaces;
use super::warp::{State, Warp, WarpFault};
use crate::counts::Counts;
use crate::error::{Cause, Fault};
use crate::geometry::{Launch, coordinates, volume};
use crate::kernel::{Kernel, Operation, Preset};
use crate::lanes::{ALL_LANES, WARP_SIZE};
use crate::memory::{Memory, Storage};

/// The state of one block, reused for every block of a launch.
pub struct Block<'a> {
    kernel: &'a Kernel,
    launch: Launch,
    warps: Vec<Warp>,
    spaces: Spaces<'a>,
}

/// A fault, and the warp that it happened in.
type BlockResult = Result<(), (usize, WarpFault)>;

impl<'a> Block<'a> {
    pub fn new(
        kernel: &'a Kernel,
        launch: Launch,
        parameters: Storage,
        memory: &'a mut Memory,
    ) -> Self {
        let threads = volume(launch.block) as usize;
        let new_warp = |index| {
            let mut warp = Warp::new(index, threads, kernel);
            for &(register, preset) in &kernel.presets {
                let values = std::array::from_fn(|lane| preset_value(preset, launch, index, lane));
                warp.registers.write(register, ALL_LANES, &values, ALL_LANES);
            }
            warp
        };
        let warps: Vec<_> = (0..threads.div_ceil(WARP_SIZE)).map(new_warp).collect();
        let spaces =
            Spaces::new(kernel, warps.len(), launch.dynamic_shared_bytes, parameters, memory);
        Self { kernel, launch, warps, spaces }
    }

    pub fn counts(&self) -> Counts {
        self.spaces.counts
    }

    pub fn run(&mut self, index: [u32; 3]) -> Result<(), Box<Fault>> {
        self.start(index);
        self.run_warps().map_err(|(warp, (at, fault))| {
            Box::new(Fault {
                kernel: self.kernel.name.clone(),
                line: self.kernel.code[at].line,
                block: index,
                thread: coordinates((warp * WARP_SIZE + fault.lane) as u64, self.launch.block),
                cause: fault.cause,
            })
        })
    }

    fn start(&mut self, index: [u32; 3]) {
        self.spaces.start_block();
        for warp in &mut self.warps {
            warp.registers.reset(self.kernel.presets.iter().map(|&(register, _)| register));
            for &(register, preset) in &self.kernel.presets {
                if let Preset::BlockIndex(axis) = preset {
                    warp.registers.broadcast(register, ALL_LANES, index[axis].into());
                }
            }
            warp.start();
        }
    }

    fn run_warps(&mut self) -> BlockResult {
        let (start, limit) = (self.spaces.counts.warp_instructions, self.launch.instruction_limit);
        loop {
            let mut any_ran = false;
            for warp in &mut self.warps {
                let State::Running(at) = warp.state else { continue };
                if self.spaces.counts.warp_instructions - start > limit {
                    return Err((
                        warp.index,
                        (at, Cause::Runaway { limit }.in_lane(warp.next_lane())),
                    ));
                }
                warp.run(self.kernel, &mut self.spaces).map_err(|fault| (warp.index, fault))?;
                any_ran = true;
            }
            if any_ran {
                continue;
            }
            let waiting = self.warps.iter().find_map(|warp| match warp.state {
                State::AtBarrier(at) => Some((warp.index, at)),
                _ => None,
            });
            let Some((warp, at)) = waiting else { break };
            self.pass_barrier(warp, at)?;
        }
        let counts = &mut self.spaces.counts;
        counts.blocks += 1;
        counts.longest_block_instructions =
            counts.longest_block_instructions.max(counts.warp_instructions - start);
        Ok(())
    }

    fn pass_barrier(&mut self, waiting: usize, at: usize) -> BlockResult {
        if let Some(other) = self.warps.iter().find(|warp| warp.state != State::AtBarrier(at)) {
            let cause = Cause::DivergentBarrier { absent: other.index * WARP_SIZE };
            return Err((waiting, (at, cause.in_lane(0))));
        }
        if let Operation::Barrier(Some(reduction)) = &self.kernel.code[at].operation {
            let mut holding = 0;
            for warp in &self.warps {
                let lanes = warp.registers.test(reduction.predicate, warp.threads);
                holding += lanes.map_err(|fault| (warp.index, (at, fault)))?.count_ones();
            }
            let value = (reduction.reduce)(holding.into(), volume(self.launch.block));
            for warp in &mut self.warps {
                warp.registers.broadcast(reduction.result, warp.threads, value);
            }
        }
        self.warps.iter_mut().for_each(|warp| warp.state = State::Running(at));
        self.spaces.races.barrier();
        self.spaces.counts.barriers += 1;
        Ok(())
    }
}

fn preset_value(preset: Preset, launch: Launch, warp: usize, lane: usize) -> u64 {
    match preset {
        Preset::Constant(value) => value,
        Preset::ThreadIndex(axis) => {
            coordinates((warp * WARP_SIZE + lane) as u64, launch.block)[axis].into()
        }
        Preset::BlockSize(axis) => launch.block[axis].into(),
        // Set again as each block starts.
        Preset::BlockIndex(_) => 0,
        Preset::GridSize(axis) => launch.grid[axis].into(),
        Preset::Lane => lane as u64,
        Preset::Warp => warp as u64,
        Preset::LanesThatAre { lower, equal, higher } => {
            let own = 1_u32 << lane;
            let parts = [(lower, own - 1), (equal, own), (higher, !(own | (own - 1)))];
            parts.into_iter().filter(|part| part.0).map(|part| u64::from(part.1)).sum()
        }
        Preset::DynamicSharedBytes => launch.dynamic_shared_bytes as u64,
    }
}
