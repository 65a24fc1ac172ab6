//! Reads TensorRT's `PluginField`: a name, a type tag and an untyped pointer.

use std::borrow::Cow;
use std::ffi::{CStr, c_char};

use trtmend_sdk::contract::Value;

use crate::error::{Error, Result};
use crate::nvinfer::{PluginField, PluginFieldType};

/// A field whose pointers can be followed.
pub struct Field<'a> {
    pub name: Cow<'a, str>,
    raw: &'a PluginField,
}

impl<'a> Field<'a> {
    /// # Safety
    /// The name is null or a C string, and the data is null or has `length` items of its type.
    pub unsafe fn new(raw: &'a PluginField) -> Self {
        // SAFETY: the name lasts as long as the field.
        Self { name: unsafe { text(raw.name) }, raw }
    }

    /// The ONNX parser sends int32 whatever the creator declared, so both widths are accepted.
    pub fn value(&self) -> Result<Value> {
        let value = match self.raw.type_ {
            PluginFieldType::kINT32 => {
                self.list(|it| i32::from_ne_bytes(it).into()).map(Value::Ints)
            }
            PluginFieldType::kINT64 => self.list(i64::from_ne_bytes).map(Value::Ints),
            PluginFieldType::kFLOAT32 => self.list(f32::from_ne_bytes).map(Value::Floats),
            _ => None,
        };
        value.ok_or_else(|| self.mismatch("int32, int64 or float32"))
    }

    fn list<T: Clone, const SIZE: usize>(
        &self,
        read: fn([u8; SIZE]) -> T,
    ) -> Option<Cow<'static, [T]>> {
        Some(self.data()?.iter().copied().map(read).collect())
    }

    pub fn bytes(&self) -> Result<&'a [u8]> {
        match self.raw.type_ {
            PluginFieldType::kUNKNOWN => self.data::<1>().map(<[_]>::as_flattened),
            _ => None,
        }
        .ok_or_else(|| self.mismatch("untyped bytes"))
    }

    /// The items as bytes, because nothing promises that they are aligned.
    /// `SIZE` must be that of the field's type.
    fn data<const SIZE: usize>(&self) -> Option<&'a [[u8; SIZE]]> {
        match usize::try_from(self.raw.length).ok()? {
            0 => Some(&[]),
            _ if self.raw.data.is_null() => None,
            // SAFETY: promised to `new`, and each caller has matched SIZE to the type.
            length => Some(unsafe { std::slice::from_raw_parts(self.raw.data.cast(), length) }),
        }
    }

    fn mismatch(&self, expected: &'static str) -> Error {
        Error::Field { name: self.name.to_string(), expected }
    }
}

/// # Safety
/// `pointer` is null, or a C string that lasts for `'a`.
pub unsafe fn text<'a>(pointer: *const c_char) -> Cow<'a, str> {
    if pointer.is_null() {
        return "".into();
    }
    // SAFETY: it is not null, so it is a C string.
    unsafe { CStr::from_ptr(pointer) }.to_string_lossy()
}
