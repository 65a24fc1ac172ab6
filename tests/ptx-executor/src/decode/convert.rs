//! Moves and conversions.

use rustc_apfloat::{Float, Round};

use super::Decoded;
use super::format::{Double, Format, Half, Mode, Single, rounding};
use super::reader::{BAD_TYPE, Reader};
use crate::kernel::Operation;
use crate::lanes::{Formula, lanewise};
use crate::syntax::Operand;
use crate::types::{Kind, Type};

pub fn mov(reader: &mut Reader) -> Decoded {
    let ty = reader.ty()?;
    let part_type = |parts: &[Operand]| match parts.len() as u32 {
        count @ (2 | 4) if ty.kind == Kind::Bits => Ok(Type { bits: ty.bits / count, ..ty }),
        _ => Err(BAD_TYPE),
    };
    let (results, sources) = match (reader.operand()?, reader.operand()?) {
        (Operand::Vector(parts), whole) => {
            let part = part_type(parts)?;
            let results = parts.iter().zip(0..).map(|(operand, index)| {
                let shift = index * part.bits;
                Ok((reader.destination_from(operand, part)?, lanewise(move |[a, ..]| a >> shift)))
            });
            (results.collect::<Decoded<_>>()?, vec![reader.source_from(whole, ty)?])
        }
        (whole, Operand::Vector(parts)) => {
            let part = part_type(parts)?;
            let sources = parts.iter().map(|operand| reader.source_from(operand, part));
            let sources = sources.collect::<Decoded<_>>()?;
            let pack =
                lanewise(move |parts| parts.iter().rfold(0, |high, low| high << part.bits | low));
            (vec![(reader.destination_from(whole, ty)?, pack)], sources)
        }
        (destination, source) => {
            let results = vec![(reader.destination_from(destination, ty)?, lanewise(|[a, ..]| a))];
            (results, vec![reader.source_from(source, ty)?])
        }
    };
    Ok(Operation::Compute(reader.assemble(results, &sources)))
}

pub fn cvt(reader: &mut Reader) -> Decoded {
    reader.allows_wider_registers = true;
    let (to, from) = (reader.ty()?, reader.ty()?);
    let flushes = (to == Type::F32 || from == Type::F32) && reader.flag("ftz");
    let conversion = Conversion { to, from, flushes, saturates: reader.flag("sat") };
    let formula = match from {
        Type::F16 => conversion.of_float::<Half>(reader)?,
        Type::F32 => conversion.of_float::<Single>(reader)?,
        Type::F64 => conversion.of_float::<Double>(reader)?,
        _ if from.is_integer() => conversion.of_integer(reader)?,
        _ => return Err(BAD_TYPE.into()),
    };
    reader.compute(to, &[from], formula)
}

#[derive(Clone, Copy)]
struct Conversion {
    to: Type,
    from: Type,
    flushes: bool,
    saturates: bool,
}

impl Conversion {
    /// `.ftz` concerns only the side that is `f32`.
    fn mode<F: Format>(self) -> Mode {
        Mode { flushes: self.flushes && F::TYPE == Type::F32, saturates: self.saturates }
    }

    fn of_integer(self, reader: &mut Reader) -> Decoded<Formula> {
        let Self { to, from, .. } = self;
        match to {
            Type::F16 => self.integer_to_float::<Half>(reader),
            Type::F32 => self.integer_to_float::<Single>(reader),
            Type::F64 => self.integer_to_float::<Double>(reader),
            _ if !to.is_integer() => Err(BAD_TYPE.into()),
            _ if self.saturates => Ok(lanewise(move |[a, ..]| to.saturate(from.integer(a)))),
            _ => Ok(lanewise(move |[a, ..]| to.extend(from.extend(a)))),
        }
    }

    fn integer_to_float<To: Format>(self, reader: &mut Reader) -> Decoded<Formula> {
        let (rounding, mode) = (float_rounding(reader)?, self.mode::<To>());
        Ok(lanewise(move |[a, ..]| {
            let integer = self.from.integer(a);
            mode.write::<To>(match i32::try_from(integer) {
                Ok(exact_in_f64) => To::round(exact_in_f64.into(), rounding),
                Err(_) => To::from_soft(To::Soft::from_i128_r(integer, rounding).value),
            })
        }))
    }

    fn of_float<From: Format>(self, reader: &mut Reader) -> Decoded<Formula> {
        let (to, mode) = (self.to, self.mode::<From>());
        if to == self.from {
            let round = reader.modifier(integer_rounding).unwrap_or(|unchanged| unchanged);
            return Ok(lanewise(move |[a, ..]| mode.write::<From>(round(mode.read::<From>(a)))));
        }
        match to {
            Type::F16 => self.float_to_float::<From, Half>(reader),
            Type::F32 => self.float_to_float::<From, Single>(reader),
            Type::F64 => self.float_to_float::<From, Double>(reader),
            _ if !to.is_integer() => Err(BAD_TYPE.into()),
            _ => {
                let round = reader.modifier(integer_rounding).ok_or("needs an integer rounding")?;
                let nan = if From::BITS == 64 || to.bits == 64 { 1 << (to.bits - 1) } else { 0 };
                Ok(lanewise(move |[a, ..]| match round(mode.read::<From>(a)) {
                    value if value.is_nan() => to.extend(nan),
                    value if to.bits == 64 && to.kind == Kind::Unsigned => value as u64,
                    value => to.saturate((value as i64).into()),
                }))
            }
        }
    }

    fn float_to_float<From: Format, To: Format>(self, reader: &mut Reader) -> Decoded<Formula> {
        let is_exact = To::BITS > From::BITS;
        let rounding = if is_exact { Round::NearestTiesToEven } else { float_rounding(reader)? };
        let (input, output) = (self.mode::<From>(), self.mode::<To>());
        Ok(lanewise(move |[a, ..]| output.write::<To>(To::round(input.read::<From>(a), rounding))))
    }
}

fn float_rounding(reader: &mut Reader) -> Decoded<Round> {
    reader.modifier(rounding).ok_or_else(|| "needs a rounding modifier".into())
}

fn integer_rounding(modifier: &str) -> Option<fn(f64) -> f64> {
    match modifier {
        "rni" => Some(f64::round_ties_even),
        "rzi" => Some(f64::trunc),
        "rmi" => Some(f64::floor),
        "rpi" => Some(f64::ceil),
        _ => None,
    }
}
