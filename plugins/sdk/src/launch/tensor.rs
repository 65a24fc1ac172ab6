use std::num::NonZeroU32;

use trtmend_contract::Element;
use trtmend_device::{Floats, Global, Half, Indices};

use super::error::{Error, Result};

/// A type that a kernel may take a tensor's elements as.
pub trait Scalar: Copy {
    /// The tensor's type.
    const ELEMENT: Element;
}

macro_rules! scalars {
    ($($($type:ty),* => $element:ident;)*) => {$($(
        impl Scalar for $type {
            const ELEMENT: Element = Element::$element;
        }
    )*)*};
}

// Counts and indices are never negative, and kernels compute them unsigned.
scalars! {
    f32 => Float32;
    Half => Float16;
    i32, u32 => Int32;
    i64, u64 => Int64;
}

/// A row-major tensor in device memory, all of whose lengths are known.
#[derive(Clone, Debug)]
pub struct Tensor {
    /// Never bool.
    pub element: Element,
    /// The length of each axis.
    pub shape: Vec<u64>,
    start: Global<u8>,
}

impl Tensor {
    /// Fails if no memory could hold it.
    pub fn new(element: Element, shape: Vec<u64>, start: Global<u8>) -> Result<Self> {
        let tensor = Self { element, shape, start };
        match i64::try_from(tensor.bytes()) {
            Ok(_) => Ok(tensor),
            Err(_) => Err(Error::Misuse("a tensor larger than any memory")),
        }
    }

    /// The size of one element.
    pub fn element_bytes(&self) -> u64 {
        match self.element {
            Element::Bool => 1,
            Element::Float16 => 2,
            Element::Float32 | Element::Int32 => 4,
            Element::Int64 => 8,
        }
    }

    /// The size of all elements.
    pub fn bytes(&self) -> u64 {
        product(&self.shape).saturating_mul(self.element_bytes())
    }

    /// Whether an axis has length 0.
    pub fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    /// Whether it is float16.
    pub fn is_half(&self) -> bool {
        self.element == Element::Float16
    }

    /// Its first byte, for a kernel that only moves elements.
    pub fn start(&self) -> Global<u8> {
        self.start
    }

    /// For a kernel that is compiled for this type.
    ///
    /// # Panics
    /// If the tensor has another.
    pub fn elements<T: Scalar>(&self) -> Global<T> {
        assert_eq!(self.element, T::ELEMENT, "the tensor is not of the kernel's type");
        self.start.cast()
    }

    /// For a kernel that takes float32 and float16.
    ///
    /// # Panics
    /// If the tensor is neither.
    pub fn floats(&self) -> Floats {
        if self.is_half() { self.elements::<Half>().into() } else { self.elements::<f32>().into() }
    }

    /// For a kernel that takes int32 and int64.
    ///
    /// # Panics
    /// If the tensor is neither.
    pub fn indices(&self) -> Indices {
        match self.element {
            Element::Int64 => self.elements::<i64>().into(),
            _ => self.elements::<i32>().into(),
        }
    }
}

/// The product of `lengths`, as a count that a kernel can index with an `i32`.
pub fn count(what: &'static str, lengths: &[u64]) -> Result<u32> {
    count_up_to(i32::MAX.cast_unsigned(), what, lengths)
}

/// The product of `lengths`, or an error that says that there are too many of `what`.
pub fn count_up_to(limit: u32, what: &'static str, lengths: &[u64]) -> Result<u32> {
    let count = u32::try_from(product(lengths)).ok().filter(|&count| count <= limit);
    count.ok_or(Error::TooLarge { what, limit })
}

/// A length that a kernel divides by, which then cannot panic. If it is 0, no thread may get that far.
pub fn divisor(length: u32) -> NonZeroU32 {
    NonZeroU32::new(length).unwrap_or(NonZeroU32::MIN)
}

fn product(lengths: &[u64]) -> u64 {
    lengths.iter().fold(1, |product, &length| product.saturating_mul(length))
}
