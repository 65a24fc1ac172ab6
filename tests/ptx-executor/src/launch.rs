//! Checks a launch as the driver would, and runs its blocks in order.

use crate::counts::Counts;
use crate::error::LaunchError;
use crate::geometry::{Launch, coordinates, limits, volume};
use crate::kernel::Kernel;
use crate::memory::{Memory, Storage};
use crate::run::Block;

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
