//! Makes plugins, from a node's attributes or from an engine's state.

use std::ffi::{CStr, CString, c_char};
use std::ptr;

use trtmend_sdk::contract::{Attribute, Contract, Element, FLOAT32_INPUTS, Interface, Kind, Value};
use trtmend_sdk::launch::Plan;
use trtmend_sdk::state::{self, State, StateError};

use crate::error::{Error, Failure, Result, contain};
use crate::field::{self, Field};
use crate::nvinfer::{PluginField, PluginFieldType};
use crate::plugin::Plugin;

const INTEGER: PluginFieldType =
    if cfg!(before_tensorrt_10) { PluginFieldType::kINT32 } else { PluginFieldType::kINT64 };

pub struct Creator {
    operator: Option<(&'static Contract, Plan)>,
    name: &'static CStr,
    version: &'static CStr,
    namespace: &'static CStr,
    declared_fields: Vec<PluginField>,
}

// SAFETY: the only pointers, those of the declared fields, lead to constant strings.
unsafe impl Sync for Creator {}
// SAFETY: as above.
unsafe impl Send for Creator {}

impl Creator {
    /// Makes no plugins, and only shows a registry that the library is loaded.
    pub fn placeholder(namespace: &str) -> Self {
        Self {
            operator: None,
            name: c"Library",
            version: c"1",
            namespace: lasting_c_string(namespace),
            declared_fields: Vec::new(),
        }
    }

    pub fn new(contract: &'static Contract, plan: Plan, interface: Interface) -> Self {
        let declare = |attribute: &Attribute| {
            let (type_, length) = match &attribute.kind {
                Kind::Choice(_) | Kind::Int(_) => (INTEGER, 1),
                Kind::Float(_) => (PluginFieldType::kFLOAT32, 1),
                Kind::Ints { count, .. } => (INTEGER, *count.end() as i32),
                Kind::Floats { count, .. } => (PluginFieldType::kFLOAT32, *count.end() as i32),
            };
            PluginField {
                name: lasting_c_string(attribute.name).as_ptr(),
                data: ptr::null(),
                type_,
                length,
            }
        };
        let guard =
            contract.inputs.iter().any(|it| it.elements.contains(&Element::Float16)).then(|| {
                PluginField {
                    name: lasting_c_string(FLOAT32_INPUTS).as_ptr(),
                    data: ptr::null(),
                    type_: INTEGER,
                    length: 1,
                }
            });
        Self {
            operator: Some((contract, plan)),
            name: lasting_c_string(contract.name),
            version: lasting_c_string(interface.plugin_version()),
            namespace: lasting_c_string(contract.namespace),
            declared_fields: contract.attributes.iter().map(declare).chain(guard).collect(),
        }
    }

    pub fn name(&self) -> *const c_char {
        self.name.as_ptr()
    }

    pub fn version(&self) -> *const c_char {
        self.version.as_ptr()
    }

    pub fn namespace(&self) -> *const c_char {
        self.namespace.as_ptr()
    }

    pub fn declared_fields(&self) -> &[PluginField] {
        &self.declared_fields
    }

    /// Makes a plugin from attributes, or from the field that a V3 plugin serialized.
    ///
    /// # Safety
    /// `layer` is null or a C string, and each field may be given to [`Field::new`].
    pub unsafe fn create(
        &self,
        layer: *const c_char,
        fields: &[PluginField],
        from_engine: bool,
    ) -> Result<Box<Plugin>, Failure> {
        // SAFETY: TensorRT keeps the name and the fields until this call returns.
        let (layer, fields): (_, Vec<_>) =
            unsafe { (field::text(layer), fields.iter().map(|it| Field::new(it)).collect()) };
        let mut float32_inputs = 0;
        let mut plugin = self.plugin(&layer, |contract| match &fields[..] {
            [only] if only.name.as_bytes() == state::FIELD_NAME.to_bytes() => {
                Ok(state::decode(contract, only.bytes()?)?)
            }
            // The defaults would run, and give wrong answers.
            _ if from_engine => Err(StateError::Missing.into()),
            fields => {
                let given = fields.iter().map(|it| Ok((it.name.as_ref(), it.value()?)));
                let mut given = given.collect::<Result<Vec<_>>>()?;
                for (_, bits) in given.extract_if(.., |it| it.0 == FLOAT32_INPUTS) {
                    float32_inputs = match bits {
                        Value::Int(bits) => bits,
                        Value::Ints(list) if list.len() == 1 => list[0],
                        _ => {
                            return Err(Error::Misuse(
                                "a `float32_inputs` that is not one integer",
                            ));
                        }
                    };
                }
                Ok(State { attributes: contract.admit(given)?, omitted_inputs: 0 })
            }
        })?;
        plugin.float32_inputs = float32_inputs;
        Ok(plugin)
    }

    /// Makes a plugin from the bytes that a V2 plugin serialized.
    ///
    /// # Safety
    /// `layer` is null or a C string.
    pub unsafe fn deserialize(
        &self,
        layer: *const c_char,
        state: &[u8],
    ) -> Result<Box<Plugin>, Failure> {
        // SAFETY: TensorRT keeps the name until this call returns.
        let layer = unsafe { field::text(layer) };
        self.plugin(&layer, |contract| Ok(state::decode(contract, state)?))
    }

    fn plugin(
        &self,
        layer: &str,
        state: impl FnOnce(&Contract) -> Result<State>,
    ) -> Result<Box<Plugin>, Failure> {
        let subject = format!("{} plugin of layer {layer:?}", self.name.to_string_lossy());
        contain(&subject, || {
            let (contract, plan) = self.operator.ok_or(Error::Misuse("the name of no operator"))?;
            Ok(Box::new(Plugin::new(contract, plan, state(contract)?, subject.clone())))
        })
    }
}

fn lasting_c_string(text: &str) -> &'static CStr {
    Box::leak(CString::new(text).expect("names have no NUL").into_boxed_c_str())
}
