//! PTX text as a tree. Opcodes stay text here; `decode` gives them their meaning.

mod parser;
mod tokens;

pub use parser::parse;

use crate::types::{Space, Type};

#[derive(Default)]
pub struct Module<'a> {
    pub variables: Vec<Variable<'a>>,
    pub functions: Vec<Function<'a>>,
}

pub struct Function<'a> {
    pub name: &'a str,
    pub is_kernel: bool,
    pub results: Vec<Variable<'a>>,
    pub parameters: Vec<Variable<'a>>,
    pub max_block: Option<[u32; 3]>,
    pub required_block: Option<[u32; 3]>,
    pub body: Vec<Statement<'a>>,
    pub last_line: u32,
}

pub struct Variable<'a> {
    pub line: u32,
    pub name: &'a str,
    pub space: Space,
    pub is_constant: bool,
    pub alignment: usize,
    /// In bytes. `None` for `name[]`, which the launch sizes.
    pub size: Option<usize>,
    pub initializer: Vec<u8>,
}

pub enum Statement<'a> {
    /// `name<count>` declares `name0` and so on.
    Registers {
        ty: Type,
        name: &'a str,
        count: Option<u32>,
    },
    Variable(Variable<'a>),
    Label(&'a str),
    BranchTargets {
        name: &'a str,
        labels: Vec<&'a str>,
    },
    Scope(Vec<Statement<'a>>),
    Instruction(Instruction<'a>),
}

pub struct Instruction<'a> {
    pub line: u32,
    pub guard: Option<Operand<'a>>,
    /// The opcode with its modifiers, as in `ld.global.f32`.
    pub mnemonic: &'a str,
    pub operands: Vec<Operand<'a>>,
}

#[derive(Debug)]
pub enum Operand<'a> {
    Name(&'a str),
    Literal(Literal),
    /// `!p`
    Negated(Box<Self>),
    /// `name+4`
    Offset(Box<Self>, u64),
    /// `[address]`
    Memory(Box<Self>),
    /// `d|p`
    Pair(Box<[Self; 2]>),
    /// `{a, b}`
    Vector(Vec<Self>),
    /// `(a, b)`
    List(Vec<Self>),
}

#[derive(Clone, Copy, Debug)]
pub enum Literal {
    Integer(u64),
    Single(f32),
    Double(f64),
}

impl Literal {
    pub fn bits(self, ty: Type) -> Result<u64, String> {
        match (self, ty) {
            (Self::Integer(value), Type::PRED) => Ok(u64::from(value != 0)),
            (Self::Integer(value), _) if !ty.is_float() => Ok(value & ty.mask()),
            (Self::Single(value), Type::F32 | Type::B32) => Ok(value.to_bits().into()),
            (Self::Single(value), Type::F64) => Ok(f64::from(value).to_bits()),
            (Self::Double(value), Type::F32) => Ok((value as f32).to_bits().into()),
            (Self::Double(value), Type::F64 | Type::B64) => Ok(value.to_bits()),
            _ => Err("a literal does not suit its type".into()),
        }
    }
}
