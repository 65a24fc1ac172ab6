//! Why a module does not load, a launch does not start or a kernel stops.

use std::fmt;

use thiserror::Error;

use crate::types::Space;

/// PTX that is malformed, or that the executor cannot run faithfully.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[error("PTX line {line}: {message}")]
pub struct LoadError {
    pub line: u32,
    pub message: String,
}

#[derive(Clone, Debug, Error, PartialEq, Eq)]
pub enum LaunchError {
    /// The dimensions, shared memory or arguments do not suit the kernel. Nothing ran.
    #[error("{0}")]
    Invalid(String),
    #[error(transparent)]
    Fault(Box<Fault>),
}

/// The first thing that a kernel did wrong.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[error("kernel {kernel}, PTX line {line}, block {block:?}, thread {thread:?}: {cause}")]
pub struct Fault {
    pub kernel: String,
    pub line: u32,
    pub block: [u32; 3],
    pub thread: [u32; 3],
    pub cause: Cause,
}

#[derive(Clone, Debug, Error, PartialEq, Eq)]
pub enum Cause {
    #[error("out-of-bounds {space} access: {size} bytes at offset {offset} of {extent}")]
    OutOfBounds { space: Space, size: usize, offset: i64, extent: usize },
    #[error("address {address:#x} is not in {space} memory")]
    WildAddress { space: Space, address: u64 },
    #[error("misaligned {space} access: {size} bytes at address {address:#x}")]
    Misaligned { space: Space, size: usize, address: u64 },
    #[error("write to a constant or a kernel parameter")]
    ReadOnly,
    #[error("uninitialized {space} read at offset {offset}")]
    UninitializedRead { space: Space, offset: usize },
    /// The value comes from an unwritten register or local byte, an integer division by zero, or
    /// a shuffle from a lane that took no part.
    #[error("uninitialized or undefined value used as {role}")]
    UndefinedValue { role: &'static str },
    #[error("shared-memory race at offset {offset}: {access} after thread {other}'s {earlier}")]
    Race { offset: usize, access: Access, earlier: Access, other: usize },
    #[error("divergent barrier: thread {absent} of the block does not reach it")]
    DivergentBarrier { absent: usize },
    #[error(
        "member mask {mask:#010x} does not match the lanes that arrive with it, {arrived:#010x}"
    )]
    MemberMask { mask: u32, arrived: u32 },
    #[error("runaway kernel: the block ran more than {limit} warp instructions")]
    Runaway { limit: u64 },
    #[error("branch index {index} is outside its table")]
    BranchIndex { index: u64 },
    #[error("trap")]
    Trap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    Atomic,
}

impl fmt::Display for Access {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Atomic => "atomic update",
        })
    }
}

/// A fault as an instruction sees it, before its place in the launch is added.
#[derive(Debug)]
pub struct LaneFault {
    pub lane: usize,
    pub cause: Cause,
}

impl Cause {
    #[cold]
    pub(crate) fn in_lane(self, lane: usize) -> Box<LaneFault> {
        Box::new(LaneFault { lane, cause: self })
    }
}

pub type LaneResult<T = ()> = Result<T, Box<LaneFault>>;
