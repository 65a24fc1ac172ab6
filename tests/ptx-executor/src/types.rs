//! PTX's fundamental types and state spaces.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Predicate,
    Bits,
    Unsigned,
    Signed,
    Float,
    HalfPair,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub kind: Kind,
    pub bits: u32,
}

impl Type {
    pub const PRED: Self = Self { kind: Kind::Predicate, bits: 1 };
    pub const B32: Self = Self { kind: Kind::Bits, bits: 32 };
    pub const B64: Self = Self { kind: Kind::Bits, bits: 64 };
    pub const U32: Self = Self { kind: Kind::Unsigned, bits: 32 };
    pub const S32: Self = Self { kind: Kind::Signed, bits: 32 };
    pub const F16: Self = Self { kind: Kind::Float, bits: 16 };
    pub const F32: Self = Self { kind: Kind::Float, bits: 32 };
    pub const F64: Self = Self { kind: Kind::Float, bits: 64 };
    pub const F16X2: Self = Self { kind: Kind::HalfPair, bits: 32 };

    pub fn from_name(name: &str) -> Option<Self> {
        let kind = match name {
            "pred" => return Some(Self::PRED),
            "f16x2" => return Some(Self::F16X2),
            "b8" | "b16" | "b32" | "b64" => Kind::Bits,
            "u8" | "u16" | "u32" | "u64" => Kind::Unsigned,
            "s8" | "s16" | "s32" | "s64" => Kind::Signed,
            "f16" | "f32" | "f64" => Kind::Float,
            _ => return None,
        };
        Some(Self { kind, bits: name[1..].parse().ok()? })
    }

    pub fn bytes(self) -> usize {
        self.bits as usize / 8
    }

    pub fn is_float(self) -> bool {
        matches!(self.kind, Kind::Float | Kind::HalfPair)
    }

    pub fn is_integer(self) -> bool {
        matches!(self.kind, Kind::Unsigned | Kind::Signed)
    }

    #[inline]
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    /// Zero unless the type is signed.
    #[inline]
    pub fn sign_bit(self) -> u64 {
        u64::from(self.kind == Kind::Signed) << (self.bits - 1)
    }

    /// Extends the low bits of `value` to 64, with their sign if the type has one.
    #[inline]
    pub fn extend(self, value: u64) -> u64 {
        ((value & self.mask()) ^ self.sign_bit()).wrapping_sub(self.sign_bit())
    }

    /// The integer that the low bits of `value` stand for.
    #[inline]
    pub fn integer(self, value: u64) -> i128 {
        i128::from((value & self.mask()) ^ self.sign_bit()) - i128::from(self.sign_bit())
    }

    /// The nearest integer of this type, extended to 64 bits.
    #[inline]
    pub fn saturate(self, value: i128) -> u64 {
        let lowest = -i128::from(self.sign_bit());
        value.clamp(lowest, lowest + i128::from(self.mask())) as u64
    }
}

/// Where a variable lives. Constants are read-only allocations in `Global`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Global,
    Shared,
    Local,
    Param,
}

impl Space {
    pub(crate) fn from_name(name: &str) -> Option<Self> {
        match name {
            "global" | "const" => Some(Self::Global),
            "shared" | "shared::cta" => Some(Self::Shared),
            "local" => Some(Self::Local),
            "param" | "param::entry" | "param::func" => Some(Self::Param),
            _ => None,
        }
    }
}

impl fmt::Display for Space {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Global => "global",
            Self::Shared => "shared",
            Self::Local => "local",
            Self::Param => "parameter",
        })
    }
}
