use std::rc::Rc;

use bytes::{Buf, BufMut, Bytes};
use half::{bf16, f16};

use super::Element;
use crate::proto;

/// A constant. Cloning shares the data, which for a weight is a slice of the mapped file.
#[derive(Clone, Debug)]
pub struct Tensor {
    pub element: Element,
    pub dims: Rc<[i64]>,
    /// The elements, little-endian; `None` if they are stored in a form that is only passed on.
    pub bytes: Option<Bytes>,
    /// The message that this was read from, which is written back as it is.
    pub extras: Option<Rc<proto::TensorProto>>,
}

/// One element of a tensor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Int(i64),
    Float(f64),
}

impl Tensor {
    /// The most elements that the rewriter reads from one constant, or computes for one.
    pub const SMALL: usize = 4096;

    /// A tensor of `numbers`, floats rounded to `element`; `None` if `element` cannot hold them.
    pub fn new(
        element: Element,
        dims: &[i64],
        numbers: impl IntoIterator<Item = Number>,
    ) -> Option<Self> {
        let width = element.bits()? / 8;
        let mut bytes = Vec::new();
        for number in numbers {
            // The sign of a computed NaN depends on the processor.
            let is_nan = matches!(number, Number::Float(it) if it.is_nan());
            match (if is_nan { Number::Float(f64::NAN) } else { number }, element) {
                (Number::Float(value), Element::Double) => bytes.put_f64_le(value),
                (Number::Float(value), Element::Float) => bytes.put_f32_le(value as f32),
                (Number::Float(value), Element::Float16) => {
                    bytes.put_u16_le(f16::from_f32(value as f32).to_bits());
                }
                (Number::Int(value), _) if element.integer_range()?.contains(&value) => {
                    bytes.put_int_le(value, width);
                }
                _ => return None,
            }
        }
        let tensor = Self { element, dims: dims.into(), bytes: Some(bytes.into()), extras: None };
        (tensor.bytes.as_ref()?.len() == tensor.byte_size()?).then_some(tensor)
    }

    pub fn int64(dims: &[i64], values: &[i64]) -> Self {
        Self::new(Element::Int64, dims, values.iter().map(|&value| Number::Int(value)))
            .expect("the caller gives one value for each element")
    }

    pub fn float32(dims: &[i64], values: &[f32]) -> Self {
        Self::new(Element::Float, dims, values.iter().map(|&value| Number::Float(value.into())))
            .expect("the caller gives one value for each element")
    }

    /// An int8 tensor plus 128 as uint8, or a uint8 one minus 128 as int8.
    pub fn with_other_sign(&self) -> Option<Self> {
        let element = match self.element {
            Element::Int8 => Element::Uint8,
            Element::Uint8 => Element::Int8,
            _ => return None,
        };
        let bytes = self.bytes.as_ref()?.iter().map(|byte| byte ^ 0x80).collect();
        Some(Self { element, dims: self.dims.clone(), bytes: Some(bytes), extras: None })
    }

    /// The elements of a float32 tensor, however many and however they are stored.
    pub fn float32s(&self) -> Option<impl Iterator<Item = f32>> {
        let packed =
            self.bytes.as_deref().unwrap_or_default().chunks_exact(4).map(|mut it| it.get_f32_le());
        let listed = self
            .extras
            .as_ref()
            .filter(|_| self.bytes.is_none())
            .map_or(&[][..], |it| &it.float_data);
        let is_whole = self.element == Element::Float
            && Self::volume(&self.dims)? == packed.len() + listed.len();
        is_whole.then(|| packed.chain(listed.iter().copied()))
    }

    /// A float32 tensor rounded to `element`, which is float16 or else bfloat16.
    pub fn narrowed(&self, element: Element) -> Option<Self> {
        let round = |it| {
            if element == Element::Float16 {
                f16::from_f32(it).to_le_bytes()
            } else {
                bf16::from_f32(it).to_le_bytes()
            }
        };
        let bytes: Vec<_> = self.float32s()?.flat_map(round).collect();
        Some(Self { element, dims: self.dims.clone(), bytes: Some(bytes.into()), extras: None })
    }

    /// The number of elements in a tensor of shape `dims`; `None` if that is not a size.
    pub fn volume(dims: &[i64]) -> Option<usize> {
        dims.iter().try_fold(1usize, |volume, &dim| volume.checked_mul(dim.try_into().ok()?))
    }

    pub fn byte_size(&self) -> Option<usize> {
        Some(Self::volume(&self.dims)?.checked_mul(self.element.bits()?)?.div_ceil(8))
    }

    /// The elements, if there are at most [`Self::SMALL`] and the rewriter computes with their type.
    pub fn numbers(&self) -> Option<Vec<Number>> {
        Self::volume(&self.dims).filter(|&count| count <= Self::SMALL)?;
        Some(self.all_numbers()?.collect())
    }

    /// The elements, however many, if the rewriter computes with their type.
    pub fn all_numbers(&self) -> Option<impl Iterator<Item = Number>> {
        let read: fn(&[u8]) -> Number = match self.element {
            Element::Double => |mut it| Number::Float(it.get_f64_le()),
            Element::Float => |mut it| Number::Float(it.get_f32_le().into()),
            Element::Float16 => |mut it| Number::Float(f16::from_bits(it.get_u16_le()).into()),
            Element::Bool => |it| Number::Int((it[0] != 0).into()),
            integer if integer.integer_range()?.contains(&-1) => {
                |mut it| Number::Int(it.get_int_le(it.len()))
            }
            _ => |mut it| Number::Int(it.get_uint_le(it.len()).cast_signed()),
        };
        Some(self.bytes.as_ref()?.chunks_exact(self.element.bits()? / 8).map(read))
    }
}

impl Number {
    /// Unlike equality, this tells 0.0 from -0.0.
    pub fn is_identical(self, other: Self) -> bool {
        match (self, other) {
            (Self::Float(a), Self::Float(b)) => a.to_bits() == b.to_bits(),
            _ => self == other,
        }
    }
}
