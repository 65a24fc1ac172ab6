//! Loads, stores, atomics and address conversions.

use super::Decoded;
use super::format::{Double, Format, Half, HalfPair, Mode, Single, each_number};
use super::names::Binding;
use super::reader::{BAD_TYPE, Reader};
use crate::kernel::{MemoryAccess, Operation, Register, Transfer, Update};
use crate::lanes::lanewise;
use crate::memory::{space_of, window};
use crate::syntax::Operand;
use crate::types::{Space, Type};

const ORDERINGS: &[&str] = &["weak", "volatile", "relaxed", "acquire", "release", "acq_rel", "sc"];
const SCOPES: &[&str] = &["cta", "gpu", "sys"];
const CACHE_HINTS: [&[&str]; 3] = [
    &["ca", "cg", "cs", "lu", "cv", "wb", "wt"],
    &[
        "L1::evict_normal",
        "L1::evict_unchanged",
        "L1::evict_first",
        "L1::evict_last",
        "L1::no_allocate",
    ],
    &["L2::64B", "L2::128B", "L2::256B"],
];
const MAX_ACCESS_BYTES: usize = 16;

/// Every access is sequentially consistent here, which honours any ordering at any scope.
fn accept_ordering(reader: &mut Reader) {
    reader.one_of(ORDERINGS);
    reader.one_of(SCOPES);
}

pub fn fence(reader: &mut Reader) -> Decoded {
    reader.one_of(ORDERINGS);
    reader.require(if reader.opcode == "membar" { &["cta", "gl", "sys"] } else { SCOPES })?;
    Ok(Operation::Nothing)
}

pub fn load_or_store(reader: &mut Reader) -> Decoded {
    reader.allows_wider_registers = true;
    accept_ordering(reader);
    for hints in CACHE_HINTS {
        reader.one_of(hints);
    }
    let length =
        reader.one_of(&["v2", "v4"]).map_or(1, |vector| if vector == "v2" { 2 } else { 4 });
    let element = reader.ty()?;
    if element == Type::PRED || length * element.bytes() > MAX_ACCESS_BYTES {
        return Err(BAD_TYPE.into());
    }
    let (first, second) = (reader.operand()?, reader.operand()?);
    if reader.opcode == "st" {
        let values =
            elements(second, length)?.iter().map(|value| reader.source_from(value, element));
        let transfer = Transfer::Store(values.collect::<Decoded<_>>()?);
        access(reader, first, element, transfer)
    } else {
        reader.flag("nc");
        let values =
            elements(first, length)?.iter().map(|value| reader.destination_from(value, element));
        let transfer = Transfer::Load(values.collect::<Decoded<_>>()?);
        access(reader, second, element, transfer)
    }
}

fn elements<'o, 'a>(operand: &'o Operand<'a>, length: usize) -> Decoded<&'o [Operand<'a>]> {
    let elements = match operand {
        Operand::Vector(elements) => elements,
        scalar => std::slice::from_ref(scalar),
    };
    if elements.len() == length { Ok(elements) } else { Err(format!("needs {length} values")) }
}

pub fn atomic(reader: &mut Reader) -> Decoded {
    accept_ordering(reader);
    let ty = reader.ty()?;
    let operators = ["add", "min", "max", "inc", "dec", "and", "or", "xor", "exch", "cas"];
    let operator = reader.require(&operators)?;
    let sign = ty.sign_bit();
    let update: Update = match (operator, ty) {
        ("add", Type::F16) if reader.flag("noftz") => float_sum::<Half>(),
        ("add", Type::F16X2) if reader.flag("noftz") => float_sum::<HalfPair>(),
        ("add", Type::F32) => float_sum::<Single>(),
        ("add", Type::F64) => float_sum::<Double>(),
        ("cas", _) if ty.bits >= 16 && !ty.is_float() => {
            Box::new(|old, [expected, new], _| if old == expected { new } else { old })
        }
        _ if ty.is_float() || ty.bits < 32 => return Err(BAD_TYPE.into()),
        ("add", _) => Box::new(|old, [b, _], _| old.wrapping_add(b)),
        ("min", _) => Box::new(move |old, [b, _], _| (old ^ sign).min(b ^ sign) ^ sign),
        ("max", _) => Box::new(move |old, [b, _], _| (old ^ sign).max(b ^ sign) ^ sign),
        ("inc", _) => Box::new(|old, [top, _], _| if old >= top { 0 } else { old + 1 }),
        ("dec", _) => {
            Box::new(|old, [top, _], _| if old == 0 || old > top { top } else { old - 1 })
        }
        ("and", _) => Box::new(|old, [b, _], _| old & b),
        ("or", _) => Box::new(|old, [b, _], _| old | b),
        ("xor", _) => Box::new(|old, [b, _], _| old ^ b),
        _exch => Box::new(|_, [new, _], _| new),
    };
    let is_reduction = reader.opcode == "red";
    let previous =
        if is_reduction { reader.names.new_register(ty) } else { reader.destination(ty)? };
    let address = reader.operand()?;
    let first = reader.source(ty)?;
    let second = if operator == "cas" { reader.source(ty)? } else { first };
    access(reader, address, ty, Transfer::Atomic { previous, operands: [first, second], update })
}

fn float_sum<F: Format>() -> Update {
    Box::new(|old, [addend, _], space| {
        // The hardware flushes `f32` subnormals in global memory, but not in shared.
        let mode =
            Mode { flushes: F::TYPE == Type::F32 && space == Space::Global, saturates: false };
        each_number::<F>([old, addend, 0, 0], |[a, b, ..]| {
            mode.write::<F>(mode.read::<F>(a) + mode.read::<F>(b))
        })
    })
}

fn access(reader: &mut Reader, address: &Operand, element: Type, transfer: Transfer) -> Decoded {
    let Operand::Memory(address) = address else { return Err("expected `[address]`".into()) };
    let (base, offset) = match &**address {
        Operand::Offset(base, offset) => (&**base, *offset),
        base => (base, 0),
    };
    let stated = reader.modifier(Space::from_name);
    let (space, base) = base_address(reader, base, stated)?;
    Ok(Operation::Memory(MemoryAccess { space, base, offset, element, transfer }))
}

fn base_address(
    reader: &mut Reader,
    base: &Operand,
    stated: Option<Space>,
) -> Decoded<(Option<Space>, Register)> {
    let Operand::Name(name) = base else {
        return Ok((stated, reader.source_from(base, Type::B64)?));
    };
    match reader.names.get(name)? {
        Binding::Register(register) if register.bits >= 32 => Ok((stated, register)),
        Binding::Variable { space, address } => {
            let is_call_argument = (stated, space) == (Some(Space::Param), Space::Local);
            if stated.is_some_and(|stated| stated != space) && !is_call_argument {
                return Err(format!("`{name}` is in {space} memory"));
            }
            Ok((Some(space), reader.names.constant(address)))
        }
        _ => Err(format!("`{name}` is not an address")),
    }
}

pub fn address_space(reader: &mut Reader) -> Decoded {
    // Constants live in global memory here, so `isspacep` could not tell the two apart.
    let is_test = reader.opcode == "isspacep";
    let space =
        reader.modifier(|name| Space::from_name(name).filter(|_| !is_test || name != "const"));
    let space = space.ok_or("needs a supported state space")?;
    if is_test {
        let formula = lanewise(move |[address, ..]| (space_of(address) == space).into());
        return reader.compute(Type::PRED, &[Type::B64], formula);
    }
    let ty = reader.type_among(&["u64"])?;
    let shift = if reader.flag("to") { window(space).wrapping_neg() } else { window(space) };
    reader.compute(ty, &[ty], lanewise(move |[address, ..]| address.wrapping_add(shift)))
}
