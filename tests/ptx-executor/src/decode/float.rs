//! Floating-point arithmetic.

use rustc_apfloat::{Float, Round};

use super::Decoded;
use super::format::{Format, Mode, Single, each_number, rounding};
use super::reader::{BAD_TYPE, Reader};
use crate::lanes::{Formula, lanewise};
use crate::types::Type;

pub fn arithmetic<F: Format>(reader: &mut Reader) -> Decoded {
    let opcode = reader.opcode;
    if opcode == "testp" {
        return classify::<F>(reader);
    }
    let may_flush = F::BITS < 64 && opcode != "copysign";
    let may_saturate = F::BITS < 64 && matches!(opcode, "add" | "sub" | "mul" | "fma" | "mad");
    let mode = Mode {
        flushes: may_flush && reader.flag("ftz"),
        saturates: may_saturate && reader.flag("sat"),
    };
    let arity = match opcode {
        "fma" | "mad" => 3,
        "add" | "sub" | "mul" | "div" | "min" | "max" | "copysign" => 2,
        _ => 1,
    };
    let formula = match opcode {
        "abs" => bitwise::<F>(move |[a, ..]| mode.flush::<F>(a) & !F::SIGN),
        "neg" => bitwise::<F>(move |[a, ..]| mode.flush::<F>(a) ^ F::SIGN),
        "copysign" => bitwise::<F>(|[sign, magnitude, ..]| sign & F::SIGN | magnitude & !F::SIGN),
        "min" | "max" => extremum::<F>(mode, opcode == "max"),
        _ if reader.flag("approx") => approximate::<F>(reader, mode)?,
        "div" if F::TYPE == Type::F32 && reader.flag("full") => nearest::<F>(opcode, mode)?,
        _ => match reader.modifier(rounding) {
            None if matches!(opcode, "add" | "sub" | "mul") => nearest::<F>(opcode, mode)?,
            None => return Err("needs a rounding modifier".into()),
            Some(Round::NearestTiesToEven) => nearest::<F>(opcode, mode)?,
            Some(rounding) => directed::<F>(opcode, mode, rounding)?,
        },
    };
    reader.compute(F::TYPE, &[F::TYPE; 3][..arity], formula)
}

fn bitwise<F: Format>(operation: impl Fn([u64; 4]) -> u64 + Send + Sync + 'static) -> Formula {
    lanewise(move |sources| each_number::<F>(sources, &operation))
}

fn numeric<F: Format>(
    mode: Mode,
    operation: impl Fn(f64, f64, f64) -> f64 + Send + Sync + 'static,
) -> Formula {
    bitwise::<F>(move |[a, b, c, _]| {
        mode.write::<F>(operation(mode.read::<F>(a), mode.read::<F>(b), mode.read::<F>(c)))
    })
}

fn nearest<F: Format>(opcode: &str, mode: Mode) -> Decoded<Formula> {
    Ok(match opcode {
        "add" => numeric::<F>(mode, |a, b, _| a + b),
        "sub" => numeric::<F>(mode, |a, b, _| a - b),
        "mul" => numeric::<F>(mode, |a, b, _| a * b),
        "fma" | "mad" => numeric::<F>(mode, F::fused_multiply_add),
        "div" if F::BITS > 16 => numeric::<F>(mode, |a, b, _| a / b),
        "rcp" if F::BITS > 16 => numeric::<F>(mode, |a, _, _| a.recip()),
        "sqrt" if F::BITS > 16 => numeric::<F>(mode, |a, _, _| a.sqrt()),
        _ => return Err(BAD_TYPE.into()),
    })
}

fn directed<F: Format>(opcode: &str, mode: Mode, rounding: Round) -> Decoded<Formula> {
    let unsupported = || Err("unsupported rounding".into());
    let operation: fn([F::Soft; 3], Round) -> F::Soft = match opcode {
        _ if F::BITS == 16 => return unsupported(),
        "add" => |[a, b, _], rounding| a.add_r(b, rounding).value,
        "sub" => |[a, b, _], rounding| a.sub_r(b, rounding).value,
        "mul" => |[a, b, _], rounding| a.mul_r(b, rounding).value,
        "div" => |[a, b, _], rounding| a.div_r(b, rounding).value,
        "rcp" => |[a, ..], rounding| F::to_soft(1.0).div_r(a, rounding).value,
        "fma" | "mad" => |[a, b, c], rounding| a.mul_add_r(b, c, rounding).value,
        _ => return unsupported(),
    };
    Ok(numeric::<F>(mode, move |a, b, c| {
        F::from_soft(operation([a, b, c].map(F::to_soft), rounding))
    }))
}

/// Gives the well-rounded result, which is within the error that the hardware allows itself.
fn approximate<F: Format>(reader: &mut Reader, mut mode: Mode) -> Decoded<Formula> {
    mode.flushes |= F::BITS == 64 && reader.flag("ftz");
    let function: fn(f64) -> f64 = match (reader.opcode, F::BITS) {
        ("div", 32) => {
            // The hardware multiplies by a reciprocal, which it flushes for the largest divisors.
            let largest = Single::widen(0x7e80_0000);
            let divide =
                move |a: f64, b: f64, _| a / if b.abs() > largest { b * f64::INFINITY } else { b };
            return Ok(numeric::<F>(mode, divide));
        }
        ("rcp", 32 | 64) => f64::recip,
        ("rsqrt", 32 | 64) => |a| a.sqrt().recip(),
        ("sqrt", 32) => f64::sqrt,
        ("sin", 32) => f64::sin,
        ("cos", 32) => f64::cos,
        ("lg2", 32) => f64::log2,
        ("ex2", 16 | 32) => f64::exp2,
        ("tanh", 16 | 32) => f64::tanh,
        _ => return Err("has no approximate form for this type".into()),
    };
    Ok(numeric::<F>(mode, move |a, _, _| function(a)))
}

/// Unlike Rust's `min` and `max`, these put -0 below +0.
fn extremum<F: Format>(mode: Mode, wants_larger: bool) -> Formula {
    numeric::<F>(mode, move |a, b, _| {
        let a_is_larger = a > b || a == b && b.is_sign_negative();
        let picks_a = b.is_nan() || !a.is_nan() && a_is_larger == wants_larger;
        if picks_a { a } else { b }
    })
}

fn classify<F: Format>(reader: &mut Reader) -> Decoded {
    let classes = ["finite", "infinite", "number", "notanumber", "normal", "subnormal"];
    let test: fn(F::Soft) -> bool = match reader.require(&classes)? {
        _ if F::BITS == 16 => return Err(BAD_TYPE.into()),
        "finite" => |a| a.is_finite(),
        "infinite" => |a| a.is_infinite(),
        "number" => |a| !a.is_nan(),
        "notanumber" => |a| a.is_nan(),
        // PTX counts zero as normal.
        "normal" => |a| a.is_finite() && !a.is_denormal(),
        _subnormal => |a| a.is_denormal(),
    };
    let formula = lanewise(move |[a, ..]| test(F::Soft::from_bits(a.into())).into());
    reader.compute(Type::PRED, &[F::TYPE], formula)
}
