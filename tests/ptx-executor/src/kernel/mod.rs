//! A decoded kernel: what `decode` writes once and `run` executes.

pub(crate) mod order;

use self::order::Order;
use crate::error::Access;
use crate::lanes::Formula;
use crate::memory::Layout;
use crate::types::{Space, Type};

/// An entry point of a loaded module.
pub struct Kernel {
    pub(crate) name: String,
    pub(crate) code: Vec<Instruction>,
    pub(crate) order: Order,
    pub(crate) register_count: usize,
    /// Literals and special registers are registers too, filled in before the first instruction.
    pub(crate) presets: Vec<(Register, Preset)>,
    pub(crate) parameters: Layout,
    pub(crate) shared: Layout,
    pub(crate) local: Layout,
    pub(crate) max_block: Option<[u32; 3]>,
    pub(crate) required_block: Option<[u32; 3]>,
}

impl Kernel {
    pub fn name(&self) -> &str {
        &self.name
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register {
    pub index: u32,
    pub bits: u32,
}

impl Register {
    #[inline]
    pub fn mask(self) -> u64 {
        Type { bits: self.bits, ..Type::B64 }.mask()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Preset {
    Constant(u64),
    ThreadIndex(usize),
    BlockSize(usize),
    BlockIndex(usize),
    GridSize(usize),
    Lane,
    Warp,
    LanesThatAre { lower: bool, equal: bool, higher: bool },
    DynamicSharedBytes,
}

#[derive(Clone, Copy)]
pub struct Predicate {
    pub register: Register,
    pub negated: bool,
}

pub struct Instruction {
    pub line: u32,
    pub guard: Option<Predicate>,
    pub operation: Operation,
}

pub enum Operation {
    Compute(Compute),
    Memory(MemoryAccess),
    /// An exchange among the lanes that `members` names.
    Collective {
        members: Register,
        collective: Collective,
    },
    ActiveMask(Register),
    Barrier(Option<Reduction>),
    /// Goes to `targets[index]`; a plain branch has one target and no index.
    Branch {
        targets: Vec<usize>,
        index: Option<Register>,
    },
    Exit,
    Trap,
    /// Fences and the like: memory here is sequentially consistent already.
    Nothing,
}

pub struct Compute {
    pub sources: [Register; 4],
    pub results: Vec<(Register, Formula)>,
    pub definedness: Definedness,
}

/// When a result is defined. Compilers compute freely on undefined values and then discard them.
#[derive(Clone, Copy)]
pub enum Definedness {
    AllSources,
    /// Also when one of the first two sources has this value, which decides `and` and `or`.
    AbsorbedBy(u64),
    /// When the third source is, and the one of the first two that it selects.
    Selected,
    NonzeroDivisor,
}

pub struct MemoryAccess {
    /// `None` for a generic address.
    pub space: Option<Space>,
    pub base: Register,
    pub offset: u64,
    pub element: Type,
    pub transfer: Transfer,
}

impl MemoryAccess {
    #[inline]
    pub fn kind(&self) -> Access {
        match self.transfer {
            Transfer::Load(_) => Access::Read,
            Transfer::Store(_) => Access::Write,
            Transfer::Atomic { .. } => Access::Atomic,
        }
    }

    /// The bytes that one lane touches.
    #[inline]
    pub fn size(&self) -> usize {
        match &self.transfer {
            Transfer::Load(vector) | Transfer::Store(vector) => vector.len() * self.element.bytes(),
            Transfer::Atomic { .. } => self.element.bytes(),
        }
    }
}

pub enum Transfer {
    Load(Vec<Register>),
    Store(Vec<Register>),
    Atomic { previous: Register, operands: [Register; 2], update: Update },
}

/// The new value in memory, from the old one, the operands and where it is.
pub type Update = Box<dyn Fn(u64, [u64; 2], Space) -> u64 + Send + Sync>;

pub enum Collective {
    Synchronize,
    Shuffle(Shuffle),
    Vote { result: Register, mode: Vote, predicate: Predicate },
    Multiply(Box<Tiles>),
    MatchAny { result: Register, value: Register },
    MatchAll { result: Register, all_equal: Register, value: Register },
}

/// `result = left * right + addend`: 16 by 8 halves, times 8 by 8, plus 16 by 8 floats.
pub struct Tiles {
    pub result: [Register; 4],
    pub left: [Register; 2],
    pub right: [Register; 1],
    pub addend: [Register; 4],
}

pub struct Shuffle {
    pub mode: ShuffleMode,
    pub result: Register,
    pub in_range: Option<Register>,
    pub value: Register,
    pub selector: Register,
    pub bounds: Register,
}

#[derive(Clone, Copy)]
pub enum ShuffleMode {
    Up,
    Down,
    Butterfly,
    Index,
}

#[derive(Clone, Copy)]
pub enum Vote {
    All,
    Any,
    Uniform,
    Ballot,
}

pub struct Reduction {
    pub result: Register,
    pub predicate: Predicate,
    /// From the number of threads whose predicate holds, and the number of all.
    pub reduce: fn(u64, u64) -> u64,
}
