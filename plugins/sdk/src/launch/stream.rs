use std::mem::MaybeUninit;
use std::{ptr, slice};

use trtmend_device::{Global, Kernel, Module, THREADS};

use super::error::{Error, Result};
use super::tensor::Tensor;

/// How many threads a kernel is launched with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry {
    /// Along the grid's x and y axes. A GPU takes at most 65,535 along y.
    pub blocks: [u32; 2],
    /// At most 1024.
    pub threads_per_block: u32,
    /// The size of each block's `Shared::dynamic`. With its other arrays, a block may have 64 KiB on
    /// sm_75, and more on later GPUs.
    pub shared_bytes: u32,
}

impl Geometry {
    /// A row of `count` blocks.
    pub const fn blocks(count: u32, threads_per_block: u32) -> Self {
        Self { blocks: [count, 1], threads_per_block, shared_bytes: 0 }
    }

    /// At least `count` threads, in blocks of [`THREADS`].
    pub const fn threads(count: u32) -> Self {
        Self::blocks(count.div_ceil(THREADS), THREADS)
    }

    /// Repeats the row of blocks along y.
    pub const fn times(self, rows: u32) -> Self {
        Self { blocks: [self.blocks[0], rows], ..self }
    }

    /// Gives each block dynamic shared memory.
    pub const fn shared_bytes(self, shared_bytes: u32) -> Self {
        Self { shared_bytes, ..self }
    }
}

/// What runs kernels, in order: a CUDA stream, or the PTX executor.
pub trait Queue {
    /// Runs a kernel of the module at position `module` in the plan's list, on at least one block.
    /// `parameters` are the bytes of its one argument, padding included.
    fn launch(
        &self,
        module: usize,
        kernel: &'static str,
        geometry: Geometry,
        parameters: &[MaybeUninit<u8>],
    ) -> Result<()>;

    /// Sets `count` bytes, at least one, to `byte`.
    fn fill(&self, start: Global<u8>, count: u64, byte: u8) -> Result<()>;
}

/// All that a launch can do. Nothing here allocates or waits, so a CUDA graph can capture it.
pub struct Stream<'a> {
    queue: &'a dyn Queue,
    modules: &'static [&'static Module],
}

impl<'a> Stream<'a> {
    pub(super) fn new(queue: &'a dyn Queue, modules: &'static [&'static Module]) -> Self {
        Self { queue, modules }
    }

    /// Runs a kernel after all earlier work, unless the geometry has no blocks.
    pub fn launch<P>(&self, kernel: &Kernel<P>, geometry: Geometry, parameters: P) -> Result<()> {
        let module = self.modules.iter().position(|it| ptr::eq(*it, kernel.module()));
        let module = module.ok_or(Error::Unlisted(kernel.name()))?;
        if geometry.blocks.contains(&0) {
            return Ok(());
        }
        // SAFETY: these are the bytes of a local, and their type allows for its padding.
        let bytes =
            unsafe { slice::from_raw_parts((&raw const parameters).cast(), size_of::<P>()) };
        self.queue.launch(module, kernel.name(), geometry, bytes)
    }

    /// Sets every byte of `count` elements, within a tensor or the workspace, to `byte`.
    pub fn fill<T>(&self, start: Global<T>, count: impl Into<u64>, byte: u8) -> Result<()> {
        match count.into() * size_of::<T>() as u64 {
            0 => Ok(()),
            bytes => self.queue.fill(start.cast(), bytes, byte),
        }
    }

    /// Sets a whole output to 0.
    pub fn clear(&self, output: &Tensor) -> Result<()> {
        self.fill(output.start(), output.bytes(), 0)
    }
}
