//! TensorRT's tensors, in the terms of contracts and plans.

use trtmend_device::Global;
use trtmend_sdk::contract::Element;
use trtmend_sdk::launch::Tensor;

use crate::bridge::ffi::Descriptor;
use crate::error::{Error, Result};
use crate::nvinfer::{DataType, TensorFormat};

/// Every element type that a plugin can be given, with TensorRT's name for it.
const ELEMENTS: &[(Element, DataType)] = &[
    (Element::Float32, DataType::kFLOAT),
    (Element::Float16, DataType::kHALF),
    (Element::Int32, DataType::kINT32),
    (Element::Int64, DataType::kINT64),
];

pub fn element_of(data_type: DataType) -> Result<Element> {
    let row = ELEMENTS.iter().find(|row| row.1 == data_type);
    row.map(|row| row.0).ok_or(Error::DataType(data_type.0))
}

pub fn data_type_of(element: Element) -> DataType {
    ELEMENTS.iter().find(|row| row.0 == element).expect("no plugin has a bool tensor").1
}

pub fn tensors(descriptors: &[Descriptor]) -> Result<Vec<Tensor>> {
    descriptors.iter().map(Descriptor::tensor).collect()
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

    fn tensor(&self) -> Result<Tensor> {
        let shape = self.shape.iter().map(|&length| u64::try_from(length).ok());
        let shape = shape.collect::<Option<_>>().ok_or(Error::Misuse("an unknown length"))?;
        Ok(Tensor::new(self.element()?, shape, Global::new(self.address))?)
    }
}
