//! Tensors in the terms of contracts and kernels.

use trtmend_contract::Element;
use trtmend_kernels::{Address, Floats, Indices};

use crate::bridge::ffi::Descriptor;
use crate::error::{Error, Result};
use crate::nvinfer::{DataType, TensorFormat};

/// Every element type that a plugin can be given, with TensorRT's name for it and its size in bytes.
const ELEMENTS: &[(Element, DataType, u64)] = &[
    (Element::Float32, DataType::kFLOAT, 4),
    (Element::Float16, DataType::kHALF, 2),
    (Element::Int32, DataType::kINT32, 4),
    (Element::Int64, DataType::kINT64, 8),
];

pub fn element_of(data_type: DataType) -> Result<Element> {
    let row = ELEMENTS.iter().find(|row| row.1 == data_type);
    row.map(|row| row.0).ok_or(Error::DataType(data_type.0))
}

pub fn data_type_of(element: Element) -> DataType {
    row_of(element).1
}

fn row_of(element: Element) -> &'static (Element, DataType, u64) {
    ELEMENTS.iter().find(|row| row.0 == element).expect("no plugin has a bool tensor")
}

impl Descriptor {
    /// The type of the elements, which must lie in row-major order.
    pub fn element(&self) -> Result<Element> {
        if self.format != TensorFormat::kLINEAR {
            return Err(Error::Misuse("a tensor whose format is not linear"));
        }
        element_of(self.data_type)
    }

    /// The shape, with `None` for the lengths that are not known yet.
    pub fn known_shape(&self) -> Vec<Option<i64>> {
        self.shape.iter().map(|&length| (length >= 0).then_some(length)).collect()
    }
}

/// A row-major tensor in device memory, all of whose lengths are known.
#[derive(Debug)]
pub struct Tensor {
    pub element: Element,
    pub shape: Vec<u64>,
    pub address: Address,
    pub bytes: u64,
}

impl Tensor {
    pub fn all(descriptors: &[Descriptor]) -> Result<Vec<Self>> {
        descriptors.iter().map(Self::new).collect()
    }

    fn new(descriptor: &Descriptor) -> Result<Self> {
        let element = descriptor.element()?;
        let shape = descriptor.shape.iter().map(|&length| u64::try_from(length).ok());
        let shape: Vec<_> =
            shape.collect::<Option<_>>().ok_or(Error::Misuse("an unknown length"))?;
        let bytes = product(&shape).saturating_mul(row_of(element).2);
        if i64::try_from(bytes).is_err() {
            return Err(Error::Misuse("a tensor larger than any memory"));
        }
        Ok(Self { element, shape, address: descriptor.address, bytes })
    }

    pub fn floats(&self) -> Floats {
        Floats { address: self.address, is_half: self.element == Element::Float16 }
    }

    pub fn indices(&self) -> Indices {
        Indices { address: self.address, is_wide: self.element == Element::Int64 }
    }
}

/// The product of `lengths`, as a count that a kernel can index with an `i32`.
pub fn count(what: &'static str, lengths: &[u64]) -> Result<u32> {
    count_up_to(i32::MAX.cast_unsigned(), what, lengths)
}

pub fn count_up_to(limit: u32, what: &'static str, lengths: &[u64]) -> Result<u32> {
    let count = u32::try_from(product(lengths)).ok().filter(|&count| count <= limit);
    count.ok_or(Error::TooLarge { what, limit })
}

fn product(lengths: &[u64]) -> u64 {
    lengths.iter().fold(1, |product, &length| product.saturating_mul(length))
}
