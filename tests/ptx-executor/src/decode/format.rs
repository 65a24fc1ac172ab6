//! The floating-point formats.
//!
//! Arithmetic runs in `f64` and is rounded once more. For the narrower formats that second rounding
//! is harmless, as `f64` has more than twice their precision. Directed rounding runs in software.

use half::f16;
use rustc_apfloat::{Float, Round, ieee};

use crate::types::Type;

pub trait Format: 'static {
    const TYPE: Type;
    const IS_PAIR: bool = false;
    /// The width of one number.
    const BITS: u32 = Self::Soft::BITS as u32;
    const SIGN: u64 = 1 << (Self::BITS - 1);
    const EXPONENT: u64 = Self::SIGN - (1 << (Self::Soft::PRECISION - 1));
    /// What arithmetic gives for every NaN, except in `f64`.
    const NAN: u64 = Self::SIGN - 1;

    type Soft: Float;

    fn widen(bits: u64) -> f64;

    /// Rounds to nearest, ties to even.
    fn narrow(value: f64) -> u64;

    #[inline]
    fn fused_multiply_add(a: f64, b: f64, c: f64) -> f64 {
        a.mul_add(b, c)
    }

    fn to_soft(value: f64) -> Self::Soft {
        Self::Soft::from_bits(Self::narrow(value).into())
    }

    fn from_soft(value: Self::Soft) -> f64 {
        Self::widen(value.to_bits() as u64)
    }

    /// The number of this format that `value` rounds to in the given direction.
    #[inline]
    fn round(value: f64, rounding: Round) -> f64 {
        if rounding == Round::NearestTiesToEven {
            return value;
        }
        let nearest = Self::to_soft(value);
        let error = Self::from_soft(nearest) - value;
        let downwards =
            rounding == Round::TowardNegative || rounding == Round::TowardZero && value > 0.0;
        Self::from_soft(match downwards {
            true if error > 0.0 => nearest.next_down().value,
            false if error < 0.0 => nearest.next_up().value,
            _ => nearest,
        })
    }
}

pub struct Half;
pub struct HalfPair;
pub struct Single;
pub struct Double;

impl Format for Half {
    const TYPE: Type = Type::F16;
    type Soft = ieee::Half;

    #[inline]
    fn widen(bits: u64) -> f64 {
        f16::from_bits(bits as u16).to_f32().into()
    }

    #[inline]
    fn narrow(value: f64) -> u64 {
        if value.is_nan() {
            return Self::NAN;
        }
        // `f16::from_f64` rounds twice. Rounding to odd first makes the second step exact.
        let single = value as f32;
        let toward_zero = single.to_bits() - u32::from(f64::from(single).abs() > value.abs());
        let odd = f32::from_bits(toward_zero | u32::from(f64::from(single) != value));
        f16::from_f32(odd).to_bits().into()
    }
}

impl Format for HalfPair {
    const TYPE: Type = Type::F16X2;
    const IS_PAIR: bool = true;
    type Soft = ieee::Half;

    #[inline]
    fn widen(bits: u64) -> f64 {
        Half::widen(bits)
    }

    #[inline]
    fn narrow(value: f64) -> u64 {
        Half::narrow(value)
    }
}

impl Format for Single {
    const TYPE: Type = Type::F32;
    type Soft = ieee::Single;

    #[inline]
    fn widen(bits: u64) -> f64 {
        f32::from_bits(bits as u32).into()
    }

    #[inline]
    fn narrow(value: f64) -> u64 {
        if value.is_nan() { Self::NAN } else { (value as f32).to_bits().into() }
    }

    /// The one operation for which a second rounding does harm.
    #[inline]
    fn fused_multiply_add(a: f64, b: f64, c: f64) -> f64 {
        (a as f32).mul_add(b as f32, c as f32).into()
    }
}

impl Format for Double {
    const TYPE: Type = Type::F64;
    type Soft = ieee::Double;

    #[inline]
    fn widen(bits: u64) -> f64 {
        f64::from_bits(bits)
    }

    #[inline]
    fn narrow(value: f64) -> u64 {
        value.to_bits()
    }
}

/// `.ftz` and `.sat`, applied on the way into and out of an operation.
#[derive(Clone, Copy, Default)]
pub struct Mode {
    pub flushes: bool,
    pub saturates: bool,
}

impl Mode {
    #[inline]
    pub fn read<F: Format>(self, bits: u64) -> f64 {
        F::widen(self.flush::<F>(bits))
    }

    #[inline]
    pub fn write<F: Format>(self, value: f64) -> u64 {
        let clamped = if value > 0.0 { value.min(1.0) } else { 0.0 };
        self.flush::<F>(F::narrow(if self.saturates { clamped } else { value }))
    }

    #[inline]
    pub fn flush<F: Format>(self, bits: u64) -> u64 {
        if self.flushes && bits & F::EXPONENT == 0 { bits & F::SIGN } else { bits }
    }
}

/// Applies an operation on single numbers to both halves of a pair.
#[inline]
pub fn each_number<F: Format>(sources: [u64; 4], operation: impl Fn([u64; 4]) -> u64) -> u64 {
    if !F::IS_PAIR {
        return operation(sources);
    }
    operation(sources.map(|pair| pair & 0xffff)) | operation(sources.map(|pair| pair >> 16)) << 16
}

pub fn rounding(modifier: &str) -> Option<Round> {
    match modifier {
        "rn" => Some(Round::NearestTiesToEven),
        "rz" => Some(Round::TowardZero),
        "rm" => Some(Round::TowardNegative),
        "rp" => Some(Round::TowardPositive),
        _ => None,
    }
}
