//! The shape of a launch, and its limits.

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

pub fn volume(size: [u32; 3]) -> u64 {
    size.into_iter().map(u64::from).fold(1, u64::saturating_mul)
}

/// The position of the thread or block with this number; x varies fastest.
pub fn coordinates(number: u64, size: [u32; 3]) -> [u32; 3] {
    let [width, height, _] = size.map(u64::from);
    [number % width, number / width % height, number / width / height].map(|index| index as u32)
}
