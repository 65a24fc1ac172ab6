//! Logic, shifts and bit fields.

use super::Decoded;
use super::reader::Reader;
use crate::kernel::Definedness::{AbsorbedBy, AllSources};
use crate::lanes::{Formula, lanewise};
use crate::types::{Kind, Type};

pub fn logic(reader: &mut Reader) -> Decoded {
    if reader.opcode == "lop3" {
        return lookup_table(reader);
    }
    let ty = reader.type_among(&["pred", "b16", "b32", "b64"])?;
    let (definedness, arity, formula) = match reader.opcode {
        "and" => (AbsorbedBy(0), 2, lanewise(|[a, b, ..]| a & b)),
        "or" => (AbsorbedBy(ty.mask()), 2, lanewise(|[a, b, ..]| a | b)),
        "xor" => (AllSources, 2, lanewise(|[a, b, ..]| a ^ b)),
        "not" => (AllSources, 1, lanewise(|[a, ..]| !a)),
        _cnot => (AllSources, 1, lanewise(|[a, ..]| u64::from(a == 0))),
    };
    reader.compute_with(definedness, ty, &[ty; 2][..arity], formula)
}

fn lookup_table(reader: &mut Reader) -> Decoded {
    let ty = reader.type_among(&["b32"])?;
    let formula = lanewise(|[a, b, c, table]| {
        (0..8).filter(|row| table >> row & 1 == 1).fold(0, |result, row| {
            let matching = |value: u64, bit| if row & bit == 0 { !value } else { value };
            result | matching(a, 4) & matching(b, 2) & matching(c, 1)
        })
    });
    reader.compute(ty, &[ty; 4], formula)
}

pub fn shift(reader: &mut Reader) -> Decoded {
    if reader.opcode == "shf" {
        return funnel_shift(reader);
    }
    let ty = reader.type_among(&["b16", "b32", "b64", "u16", "u32", "u64", "s16", "s32", "s64"])?;
    let formula = match (reader.opcode, ty.kind) {
        ("shl", _) => lanewise(|[a, count, ..]| if count < 64 { a << count } else { 0 }),
        (_, Kind::Signed) => {
            lanewise(move |[a, count, ..]| (ty.extend(a) as i64 >> count.min(63)) as u64)
        }
        _ => lanewise(|[a, count, ..]| if count < 64 { a >> count } else { 0 }),
    };
    reader.compute(ty, &[ty, Type::U32], formula)
}

fn funnel_shift(reader: &mut Reader) -> Decoded {
    let ty = reader.type_among(&["b32"])?;
    let goes_left = reader.require(&["l", "r"])? == "l";
    let limit = count_limit(reader)?;
    let formula = lanewise(move |[low, high, count, _]| {
        let count = limit(count);
        (high << 32 | low) >> if goes_left { 32 - count } else { count }
    });
    reader.compute(ty, &[ty; 3], formula)
}

/// What `.clamp` or `.wrap` makes of a count of bits.
fn count_limit(reader: &mut Reader) -> Decoded<impl Fn(u64) -> u64 + use<>> {
    let clamps = reader.require(&["clamp", "wrap"])? == "clamp";
    Ok(move |count: u64| if clamps { count.min(32) } else { count % 32 })
}

pub fn field(reader: &mut Reader) -> Decoded {
    const U32: Type = Type::U32;
    let ty = reader.type_among(match reader.opcode {
        "bfe" | "bfind" => &["u32", "u64", "s32", "s64"],
        "prmt" | "bmsk" => &["b32"],
        "szext" => &["u32", "s32"],
        _ => &["b32", "b64"],
    })?;
    let unused_bits = 64 - ty.bits;
    let (result, sources, formula): (_, &[_], _) = match reader.opcode {
        "popc" => (U32, &[ty], lanewise(|[a, ..]| a.count_ones().into())),
        "clz" => (U32, &[ty], lanewise(move |[a, ..]| (a.leading_zeros() - unused_bits).into())),
        "brev" => (ty, &[ty], lanewise(move |[a, ..]| a.reverse_bits() >> unused_bits)),
        "bfind" => (U32, &[ty], find_highest_bit(ty, reader.flag("shiftamt"))),
        "bfe" => (
            ty,
            &[ty, U32, U32],
            lanewise(move |[a, start, length, _]| extract_field(ty, a, start, length)),
        ),
        "bfi" => (ty, &[ty, ty, U32, U32], lanewise(insert_field)),
        "bmsk" => {
            let limit = count_limit(reader)?;
            (
                ty,
                &[ty; 2],
                lanewise(move |[start, length, ..]| ((1 << limit(length)) - 1) << limit(start)),
            )
        }
        "szext" => {
            let limit = count_limit(reader)?;
            (ty, &[ty; 2], lanewise(move |[a, length, ..]| extract_field(ty, a, 0, limit(length))))
        }
        _prmt => (ty, &[ty; 3], lanewise(permute_bytes)),
    };
    reader.compute(result, sources, formula)
}

fn find_highest_bit(ty: Type, as_shift: bool) -> Formula {
    lanewise(move |[a, ..]| {
        let magnitude = if a & ty.sign_bit() == 0 { a } else { !a & ty.mask() };
        let position = magnitude.checked_ilog2();
        position.map_or(u32::MAX, |bit| if as_shift { ty.bits - 1 - bit } else { bit }).into()
    })
}

fn extract_field(ty: Type, value: u64, position: u64, length: u64) -> u64 {
    let shifted = (ty.integer(value) >> (position & 0xff).min(64)) as u64;
    match length & 0xff {
        0 => 0,
        length => Type { bits: length.min(64) as u32, ..ty }.extend(shifted),
    }
}

fn insert_field([field, base, position, length]: [u64; 4]) -> u64 {
    let (position, length) = (position as u32 & 0xff, length as u32 & 0xff);
    let mask = (!u64::MAX.unbounded_shl(length)).unbounded_shl(position);
    base & !mask | field.unbounded_shl(position) & mask
}

fn permute_bytes([low, high, selectors, _]: [u64; 4]) -> u64 {
    let bytes = (high << 32 | low).to_le_bytes();
    let picked = std::array::from_fn(|index| {
        let selector = selectors as usize >> (4 * index);
        let byte = bytes[selector & 7];
        if selector & 8 == 0 { byte } else { (byte as i8 >> 7) as u8 }
    });
    u32::from_le_bytes(picked).into()
}
