//! Checks a launch as the driver would, and runs its blocks in order.

use crate::counts::Counts;
use crate::error::LaunchError;
use crate::kernel::Kernel;
use crate::memory::{Memory, Storage};
use crate::run::Block;

/// The limits of compute capability 7.5, the oldest that the shipped PTX targets.
pub mod limits {
    pub const BLOCK_THREADS: u32 = 1024;
    pub const BLOCK: [u32; 3] = [1024, 1024, 64];
    pub const GRID: [u32; 3] = [i32::MAX as u32, 65535, 65535];
    pub const LOCAL_BYTES: usize = 512 << 10;
    pub const SHARED_BYTES: usize = 48 << 10;
    /// For a kernel that asks for more.
    pub const OPT_IN_SHARED_BYTES: usize = 64 << 10;
}

#[derive(Clone, Copy, Debug)]
pub struct Launch {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_shared_bytes: usize,
    /// A block that runs more warp instructions than this is a runaway.
    pub instruction_limit: u64,
}

impl Launch {
    pub const DEFAULT_INSTRUCTION_LIMIT: u64 = 1_000_000_000;

    /// A one-dimensional launch without dynamic shared memory.
    pub fn linear(blocks: u32, threads: u32) -> Self {
        Self {
            grid: [blocks, 1, 1],
            block: [threads, 1, 1],
            dynamic_shared_bytes: 0,
            instruction_limit: Self::DEFAULT_INSTRUCTION_LIMIT,
        }
    }
}

impl Kernel {
    /// Runs the kernel to its end, with the bytes of each parameter in `arguments`.
    pub fn launch(
        &self,
        launch: Launch,
        arguments: &[&[u8]],
        memory: &mut Memory,
    ) -> Result<Counts, LaunchError> {
        let parameters = self.check(launch).and_then(|()| self.pack(arguments));
        let parameters = parameters
            .map_err(|why| LaunchError::Invalid(format!("kernel {}: {why}", self.name)))?;
        let mut block = Block::new(self, launch, parameters, memory);
        for number in 0..volume(launch.grid) {
            block.run(coordinates(number, launch.grid)).map_err(LaunchError::Fault)?;
        }
        Ok(block.counts())
    }

    pub fn parameter_sizes(&self) -> impl Iterator<Item = usize> {
        self.parameters.variables().iter().map(|parameter| parameter.size)
    }

    pub(crate) fn max_threads(&self) -> u64 {
        let declared = self.required_block.or(self.max_block).map_or(u64::MAX, volume);
        declared.min(limits::BLOCK_THREADS.into())
    }

    fn check(
        &self,
        Launch { grid, block, dynamic_shared_bytes, .. }: Launch,
    ) -> Result<(), String> {
        let fits =
            |size: [u32; 3], limit: [u32; 3]| (0..3).all(|i| (1..=limit[i]).contains(&size[i]));
        let shared_bytes = self.shared.size().saturating_add(dynamic_shared_bytes);
        if !fits(grid, limits::GRID) {
            Err(format!("grid {grid:?} is empty or exceeds {:?}", limits::GRID))
        } else if !fits(block, limits::BLOCK) || volume(block) > self.max_threads() {
            Err(format!("block {block:?} is empty or too large"))
        } else if let Some(required) = self.required_block.filter(|&required| required != block) {
            Err(format!("block {block:?} is not the required {required:?}"))
        } else if shared_bytes > limits::OPT_IN_SHARED_BYTES {
            Err(format!("{shared_bytes} bytes of shared memory are too many"))
        } else {
            Ok(())
        }
    }

    fn pack(&self, arguments: &[&[u8]]) -> Result<Storage, String> {
        let expected: Vec<_> = self.parameter_sizes().collect();
        let given: Vec<_> = arguments.iter().map(|argument| argument.len()).collect();
        if given != expected {
            return Err(format!("arguments of {given:?} bytes for parameters of {expected:?}"));
        }
        let mut storage = Storage::uninitialized(self.parameters.size());
        for (parameter, argument) in self.parameters.variables().iter().zip(arguments) {
            storage.write(parameter.start, argument);
        }
        Ok(storage)
    }
}

pub fn volume(size: [u32; 3]) -> u64 {
    size.into_iter().map(u64::from).fold(1, u64::saturating_mul)
}

/// The position of the thread or block with this number; x varies fastest.
pub fn coordinates(number: u64, size: [u32; 3]) -> [u32; 3] {
    let [width, height, _] = size.map(u64::from);
    [number % width, number / width % height, number / width / height].map(|index| index as u32)
}
