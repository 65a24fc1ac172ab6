use bytemuck::Pod;
use half::f16;
use trtmend_sdk::contract::Element;

/// A type that a plugin's tensor may have.
pub trait Number: Pod {
    /// What a contract calls it.
    const ELEMENT: Element;
}

macro_rules! numbers {
    ($($type:ty => $element:ident),*) => {$(
        impl Number for $type {
            const ELEMENT: Element = Element::$element;
        }
    )*};
}

numbers!(f32 => Float32, f16 => Float16, i32 => Int32, i64 => Int64);

/// A row-major tensor in the host's memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Array {
    pub(crate) element: Element,
    pub(crate) shape: Vec<u64>,
    pub(crate) bytes: Vec<u8>,
}

impl Array {
    /// # Panics
    /// If the shape does not have as many elements as there are values.
    #[track_caller]
    pub fn new<T: Number>(shape: &[u64], values: &[T]) -> Self {
        let count: u64 = shape.iter().product();
        assert_eq!(count, values.len() as u64, "the values do not fill the shape {shape:?}");
        Self {
            element: T::ELEMENT,
            shape: shape.into(),
            bytes: bytemuck::cast_slice(values).into(),
        }
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[u64] {
        &self.shape
    }

    /// # Panics
    /// If the elements are of another type.
    #[track_caller]
    pub fn values<T: Number>(&self) -> Vec<T> {
        assert_eq!(self.element, T::ELEMENT, "the array has another type");
        bytemuck::pod_collect_to_vec(&self.bytes)
    }
}
