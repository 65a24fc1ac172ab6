//! The one shape and choice of types that tensor cores have on sm_75 for float16 with float32 sums.

use super::Decoded;
use super::reader::Reader;
use crate::kernel::{Collective, Operation, Register, Tiles};
use crate::lanes::ALL_LANES;
use crate::syntax::Operand;
use crate::types::Type;

pub fn multiply(reader: &mut Reader) -> Decoded {
    for wanted in ["sync", "aligned", "m16n8k8", "row", "col", "f32", "f16", "f16", "f32"] {
        reader.modifier(Some).filter(|&it| it == wanted).ok_or(format!("needs `.{wanted}`"))?;
    }
    let tiles = Tiles {
        result: vector(reader, Reader::destination_from)?,
        left: vector(reader, Reader::source_from)?,
        right: vector(reader, Reader::source_from)?,
        addend: vector(reader, Reader::source_from)?,
    };
    let members = reader.names.constant(ALL_LANES.into());
    Ok(Operation::Collective { members, collective: Collective::Multiply(Box::new(tiles)) })
}

fn vector<'r, 'a, const N: usize>(
    reader: &mut Reader<'r, 'a>,
    register: fn(&mut Reader<'r, 'a>, &Operand, Type) -> Decoded<Register>,
) -> Decoded<[Register; N]> {
    let Operand::Vector(items) = reader.operand()? else { return Err("expected a vector".into()) };
    let registers = items.iter().map(|it| register(reader, it, Type::B32));
    let registers = registers.collect::<Decoded<Vec<_>>>()?;
    registers.try_into().map_err(|_| format!("expected {N} registers"))
}
