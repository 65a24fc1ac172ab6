use std::fmt;
use std::ops::RangeInclusive;

pub use crate::proto::tensor_proto::DataType as Element;

impl Element {
    /// The type that ONNX numbers `code`.
    pub fn from_code(code: i64) -> Option<Self> {
        let element = Self::try_from(i32::try_from(code).ok()?).ok()?;
        (element != Self::Undefined).then_some(element)
    }

    /// The size of one element; `None` for strings.
    pub fn bits(self) -> Option<usize> {
        use Element::*;
        Some(match self {
            Undefined | String => return None,
            Uint2 | Int2 => 2,
            Uint4 | Int4 | Float4e2m1 => 4,
            Float6e2m3 | Float6e3m2 => 6,
            Bool | Uint8 | Int8 | Float8e8m0 => 8,
            Float8e4m3fn | Float8e4m3fnuz | Float8e5m2 | Float8e5m2fnuz => 8,
            Uint16 | Int16 | Float16 | Bfloat16 => 16,
            Uint32 | Int32 | Float => 32,
            Uint64 | Int64 | Double | Complex64 => 64,
            Complex128 => 128,
        })
    }

    /// The values of an integer type that the rewriter computes with; `bool` is 0 or 1.
    pub fn integer_range(self) -> Option<RangeInclusive<i64>> {
        Some(match self {
            Self::Bool => 0..=1,
            Self::Uint8 => 0..=u8::MAX.into(),
            Self::Uint16 => 0..=u16::MAX.into(),
            Self::Uint32 => 0..=u32::MAX.into(),
            Self::Int8 => i8::MIN.into()..=i8::MAX.into(),
            Self::Int16 => i16::MIN.into()..=i16::MAX.into(),
            Self::Int32 => i32::MIN.into()..=i32::MAX.into(),
            Self::Int64 => i64::MIN..=i64::MAX,
            _ => return None,
        })
    }

    /// Whether this is a floating-point type that the rewriter computes with.
    pub fn is_float(self) -> bool {
        matches!(self, Self::Float16 | Self::Float | Self::Double)
    }

    /// Whether this is an integer type of whole bytes.
    pub fn is_integer(self) -> bool {
        self == Self::Uint64 || self != Self::Bool && self.integer_range().is_some()
    }

    /// Whether lengths and indices come in this type.
    pub fn is_index(self) -> bool {
        matches!(self, Self::Int32 | Self::Int64)
    }

    /// The same type in operator contracts, if one has it.
    pub fn to_contract(self) -> Option<trtmend_contract::Element> {
        CONTRACT_ELEMENTS.iter().find(|(onnx, _)| *onnx == self).map(|(_, contract)| *contract)
    }

    pub fn from_contract(element: trtmend_contract::Element) -> Option<Self> {
        CONTRACT_ELEMENTS.iter().find(|(_, contract)| *contract == element).map(|(onnx, _)| *onnx)
    }
}

const CONTRACT_ELEMENTS: &[(Element, trtmend_contract::Element)] = &[
    (Element::Float, trtmend_contract::Element::Float32),
    (Element::Float16, trtmend_contract::Element::Float16),
    (Element::Int32, trtmend_contract::Element::Int32),
    (Element::Int64, trtmend_contract::Element::Int64),
    (Element::Bool, trtmend_contract::Element::Bool),
];

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Float => f.write_str("float32"),
            Self::Double => f.write_str("float64"),
            other => f.write_str(&other.as_str_name().to_lowercase()),
        }
    }
}
