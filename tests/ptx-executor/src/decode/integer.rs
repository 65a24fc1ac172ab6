//! Integer arithmetic. Results are cut to their register's width when they are written.

use super::Decoded;
use super::reader::{BAD_TYPE, Reader};
use crate::kernel::{Definedness, Operation};
use crate::lanes::lanewise;
use crate::types::{Kind, Type};

pub fn arithmetic(reader: &mut Reader, ty: Type) -> Decoded {
    let (opcode, sign) = (reader.opcode, ty.sign_bit());
    let (arity, formula) = match opcode {
        "addc" | "subc" | "madc" => {
            let writes_carry = reader.flag("cc");
            return with_carry(reader, ty, writes_carry);
        }
        "add" | "sub" | "mad" if reader.flag("cc") => return with_carry(reader, ty, true),
        "mul" | "mad" => return multiply(reader, ty),
        "mul24" | "mad24" if ty.bits == 32 => return multiply_24(reader, ty),
        "div" | "rem" => return divide(reader, ty),
        "add" if ty == Type::S32 && reader.flag("sat") => {
            (2, lanewise(move |[a, b, ..]| ty.saturate(ty.integer(a) + ty.integer(b))))
        }
        "sub" if ty == Type::S32 && reader.flag("sat") => {
            (2, lanewise(move |[a, b, ..]| ty.saturate(ty.integer(a) - ty.integer(b))))
        }
        "add" => (2, lanewise(|[a, b, ..]| a.wrapping_add(b))),
        "sub" => (2, lanewise(|[a, b, ..]| a.wrapping_sub(b))),
        "min" => (2, lanewise(move |[a, b, ..]| (a ^ sign).min(b ^ sign) ^ sign)),
        "max" => (2, lanewise(move |[a, b, ..]| (a ^ sign).max(b ^ sign) ^ sign)),
        "sad" => (3, lanewise(move |[a, b, c, _]| (a ^ sign).abs_diff(b ^ sign).wrapping_add(c))),
        "neg" if ty.kind == Kind::Signed => (1, lanewise(|[a, ..]| a.wrapping_neg())),
        "abs" if ty.kind == Kind::Signed => (1, lanewise(move |[a, ..]| (a ^ sign).abs_diff(sign))),
        _ => return Err(BAD_TYPE.into()),
    };
    reader.compute(ty, &[ty; 3][..arity], formula)
}

fn high_product(ty: Type, a: u64, b: u64) -> u64 {
    (ty.integer(a).wrapping_mul(ty.integer(b)) >> ty.bits) as u64
}

/// `mul` is `mad` with the zero that stands in for a missing source.
fn multiply(reader: &mut Reader, ty: Type) -> Decoded {
    let (result, formula) = match reader.require(&["lo", "hi", "wide"])? {
        "lo" => (ty, lanewise(|[a, b, c, _]| a.wrapping_mul(b).wrapping_add(c))),
        "hi" => (ty, lanewise(move |[a, b, c, _]| high_product(ty, a, b).wrapping_add(c))),
        _ if ty.bits == 64 => return Err(BAD_TYPE.into()),
        _ => (
            Type { bits: 2 * ty.bits, ..ty },
            lanewise(move |[a, b, c, _]| ty.extend(a).wrapping_mul(ty.extend(b)).wrapping_add(c)),
        ),
    };
    let arity = if reader.opcode == "mad" { 3 } else { 2 };
    reader.compute(result, &[ty, ty, result][..arity], formula)
}

fn multiply_24(reader: &mut Reader, ty: Type) -> Decoded {
    let shift = if reader.require(&["lo", "hi"])? == "hi" { 16 } else { 0 };
    let factor = Type { bits: 24, ..ty };
    let arity = if reader.opcode == "mad24" { 3 } else { 2 };
    let formula = lanewise(move |[a, b, c, _]| {
        (factor.extend(a).wrapping_mul(factor.extend(b)) >> shift).wrapping_add(c)
    });
    reader.compute(ty, &[ty; 3][..arity], formula)
}

fn divide(reader: &mut Reader, ty: Type) -> Decoded {
    let wants_remainder = reader.opcode == "rem";
    let formula = lanewise(move |[a, b, ..]| {
        let quotient = match ty.kind {
            _ if b == 0 => 0,
            Kind::Signed => (ty.extend(a) as i64).wrapping_div(ty.extend(b) as i64) as u64,
            _ => a / b,
        };
        if wants_remainder { a.wrapping_sub(quotient.wrapping_mul(b)) } else { quotient }
    });
    reader.compute_with(Definedness::NonzeroDivisor, ty, &[ty, ty], formula)
}

/// Extended precision. For a subtraction the flag is a borrow.
fn with_carry(reader: &mut Reader, ty: Type, writes_carry: bool) -> Decoded {
    let (opcode, reads_carry) = (&reader.opcode[..3], reader.opcode.ends_with('c'));
    let (subtracts, multiplies) = (opcode == "sub", opcode == "mad");
    let takes_high = multiplies && reader.require(&["lo", "hi"])? == "hi";
    let exact = move |[a, b, c, carry]: [u64; 4]| {
        let (left, right) = match (multiplies, takes_high) {
            (true, true) => (high_product(ty, a, b), c),
            (true, false) => (a.wrapping_mul(b), c),
            (false, _) => (a, b),
        };
        let (left, right) = (i128::from(left & ty.mask()), i128::from(right) + i128::from(carry));
        if subtracts { left - right } else { left + right }
    };
    let mut results = vec![(reader.destination(ty)?, lanewise(move |values| exact(values) as u64))];
    if writes_carry {
        let overflow = lanewise(move |values| (exact(values) >> ty.bits) as u64);
        results.push((reader.names.carry(), overflow));
    }
    let sources = reader.sources(&[ty; 3][..if multiplies { 3 } else { 2 }])?;
    let mut compute = reader.assemble(results, &sources);
    if reads_carry {
        compute.sources[3] = reader.names.carry();
    }
    Ok(Operation::Compute(compute))
}
