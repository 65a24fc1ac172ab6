//! Hands out one instruction's modifiers and operands. Whatever is left over is an error, so no
//! modifier can be ignored by accident.

use super::Decoded;
use super::names::{Binding, Names};
use crate::kernel::{Compute, Definedness, Operation, Predicate, Register};
use crate::lanes::Formula;
use crate::syntax::{Instruction, Operand};
use crate::types::Type;

pub const BAD_TYPE: &str = "unsupported type";

pub struct Reader<'r, 'a> {
    pub opcode: &'a str,
    pub names: &'r mut Names<'a>,
    modifiers: Vec<&'a str>,
    operands: &'a [Operand<'a>],
    /// `ld`, `st` and `cvt` take registers wider than their type.
    pub allows_wider_registers: bool,
}

impl<'r, 'a> Reader<'r, 'a> {
    pub fn new(instruction: &'a Instruction<'a>, names: &'r mut Names<'a>) -> Self {
        let mut modifiers: Vec<_> = instruction.mnemonic.split('.').collect();
        let opcode = modifiers.remove(0);
        let operands = &instruction.operands;
        Self { opcode, names, modifiers, operands, allows_wider_registers: false }
    }

    pub fn finish(self) -> Decoded<()> {
        match (self.modifiers.first(), self.operands) {
            (Some(modifier), _) => Err(format!("unsupported modifier `.{modifier}`")),
            (None, [_, ..]) => Err("too many operands".into()),
            (None, []) => Ok(()),
        }
    }

    /// Takes the first modifier that `parse` understands.
    pub fn modifier<T>(&mut self, parse: impl Fn(&'a str) -> Option<T>) -> Option<T> {
        let position = self.modifiers.iter().position(|modifier| parse(modifier).is_some())?;
        parse(self.modifiers.remove(position))
    }

    pub fn one_of(&mut self, names: &[&str]) -> Option<&'a str> {
        self.modifier(|modifier| names.contains(&modifier).then_some(modifier))
    }

    pub fn flag(&mut self, name: &str) -> bool {
        self.one_of(&[name]).is_some()
    }

    pub fn require(&mut self, names: &[&str]) -> Decoded<&'a str> {
        self.one_of(names).ok_or_else(|| format!("needs `.{}`", names.join("` or `.")))
    }

    pub fn ty(&mut self) -> Decoded<Type> {
        self.modifier(Type::from_name).ok_or_else(|| BAD_TYPE.into())
    }

    pub fn type_among(&mut self, names: &[&str]) -> Decoded<Type> {
        Type::from_name(self.require(names)?).ok_or_else(|| BAD_TYPE.into())
    }

    pub fn operand(&mut self) -> Decoded<&'a Operand<'a>> {
        self.operands.split_off_first().ok_or_else(|| "too few operands".into())
    }

    pub fn binding(&mut self) -> Decoded<Binding<'a>> {
        match self.operand()? {
            Operand::Name(name) => self.names.get(name),
            _ => Err("expected a name".into()),
        }
    }

    pub fn literal(&mut self) -> Decoded<u64> {
        match self.operand()? {
            Operand::Literal(literal) => literal.bits(Type::B32),
            _ => Err("expected a literal".into()),
        }
    }

    pub fn destination(&mut self, ty: Type) -> Decoded<Register> {
        let operand = self.operand()?;
        self.destination_from(operand, ty)
    }

    /// `d` or `d|p`.
    pub fn destination_pair(&mut self, ty: Type) -> Decoded<(Register, Option<Register>)> {
        match self.operand()? {
            Operand::Pair(pair) => Ok((
                self.destination_from(&pair[0], ty)?,
                Some(self.destination_from(&pair[1], Type::PRED)?),
            )),
            single => Ok((self.destination_from(single, ty)?, None)),
        }
    }

    pub fn destination_from(&mut self, operand: &Operand, ty: Type) -> Decoded<Register> {
        match operand {
            Operand::Name("_") => Ok(self.names.new_register(ty)),
            Operand::Name(name) if let Binding::Register(register) = self.names.get(name)? => {
                self.sized(register, name, ty)
            }
            _ => Err("the destination must be a register".into()),
        }
    }

    pub fn source(&mut self, ty: Type) -> Decoded<Register> {
        let operand = self.operand()?;
        self.source_from(operand, ty)
    }

    pub fn source_from(&mut self, operand: &Operand, ty: Type) -> Decoded<Register> {
        let (name, offset) = match operand {
            Operand::Literal(literal) => return Ok(self.names.constant(literal.bits(ty)?)),
            Operand::Name(name) => (*name, 0),
            Operand::Offset(base, offset) if let Operand::Name(name) = **base => (name, *offset),
            _ => return Err("expected a register, a variable or a literal".into()),
        };
        match self.names.get(name)? {
            Binding::Register(register) if offset == 0 => self.sized(register, name, ty),
            Binding::Special(register) if offset == 0 => Ok(register),
            Binding::Variable { address, .. } => {
                Ok(self.names.constant(address.wrapping_add(offset) & ty.mask()))
            }
            _ => Err(format!("`{name}` is not a value")),
        }
    }

    pub fn predicate(&mut self) -> Decoded<Predicate> {
        let operand = self.operand()?;
        self.predicate_from(operand)
    }

    pub fn predicate_from(&mut self, operand: &Operand) -> Decoded<Predicate> {
        let (operand, negated) = match operand {
            Operand::Negated(inner) => (&**inner, true),
            plain => (plain, false),
        };
        Ok(Predicate { register: self.source_from(operand, Type::PRED)?, negated })
    }

    pub fn sources(&mut self, types: &[Type]) -> Decoded<Vec<Register>> {
        types.iter().map(|&ty| self.source(ty)).collect()
    }

    /// The usual shape of an instruction: a destination, then its sources.
    pub fn compute(&mut self, result: Type, sources: &[Type], formula: Formula) -> Decoded {
        self.compute_with(Definedness::AllSources, result, sources, formula)
    }

    pub fn compute_with(
        &mut self,
        definedness: Definedness,
        result: Type,
        sources: &[Type],
        formula: Formula,
    ) -> Decoded {
        let results = vec![(self.destination(result)?, formula)];
        let sources = self.sources(sources)?;
        Ok(Operation::Compute(Compute { definedness, ..self.assemble(results, &sources) }))
    }

    /// Missing sources read as zero.
    pub fn assemble(&mut self, results: Vec<(Register, Formula)>, given: &[Register]) -> Compute {
        let mut sources = [self.names.constant(0); 4];
        sources[..given.len()].copy_from_slice(given);
        Compute { sources, results, definedness: Definedness::AllSources }
    }

    fn sized(&self, register: Register, name: &str, ty: Type) -> Decoded<Register> {
        if register.bits == ty.bits || register.bits > ty.bits && self.allows_wider_registers {
            Ok(register)
        } else {
            Err(format!("`{name}` has {} bits where {} are needed", register.bits, ty.bits))
        }
    }
}
