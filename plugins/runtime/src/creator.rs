//! Makes plugins, from a node's attributes or from an engine's state.

use std::ffi::{CStr, CString, c_char};
use std::ptr;
use std::sync::LazyLock;

use trtmend_contract::{Attribute, Contract, Interface, Kind};
use trtmend_operators::NAMESPACE;
use trtmend_state::{self as state, State, StateError};

use crate::error::{Error, Failure, Result, contain};
use crate::field::{self, Field};
use crate::nvinfer::{PluginField, PluginFieldType};
use crate::plans::{self, Plan};
use crate::plugin::Plugin;

/// One for each operator and interface.
pub static CREATORS: LazyLock<Vec<Creator>> = LazyLock::new(|| {
    let both = |plan| [Interface::V2, Interface::V3].map(|it| Creator::new(plan, it));
    plans::all().flat_map(both).collect()
});

/// Makes no plugins, and only shows a registry that the library is loaded.
pub static PLACEHOLDER: LazyLock<Creator> = LazyLock::new(|| Creator {
    interface: Interface::V2,
    plan: None,
    name: c"Library",
    version: c"1",
    namespace: lasting_c_string(NAMESPACE),
    declared_fields: Vec::new(),
});

const INTEGER: PluginFieldType =
    if cfg!(before_tensorrt_10) { PluginFieldType::kINT32 } else { PluginFieldType::kINT64 };

pub struct Creator {
    pub interface: Interface,
    plan: Option<&'static Plan>,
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
    fn new(plan: &'static Plan, interface: Interface) -> Self {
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
        Self {
            interface,
            plan: Some(plan),
            name: lasting_c_string(plan.operator.name),
            version: lasting_c_string(interface.plugin_version()),
            namespace: lasting_c_string(NAMESPACE),
            declared_fields: plan.operator.attributes.iter().map(declare).collect(),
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
        // SAFETY: the caller's.
        let (layer, fields): (_, Vec<_>) =
            unsafe { (field::text(layer), fields.iter().map(|it| Field::new(it)).collect()) };
        self.plugin(&layer, |operator| match &fields[..] {
            [only] if only.name.as_bytes() == state::FIELD_NAME.to_bytes() => {
                Ok(state::decode(operator, only.bytes()?)?)
            }
            // The defaults would run, and give wrong answers.
            _ if from_engine => Err(StateError::Missing.into()),
            fields => {
                let given = fields.iter().map(|it| Ok((it.name.as_ref(), it.value()?)));
                let attributes = operator.admit(given.collect::<Result<Vec<_>>>()?)?;
                Ok(State { attributes, omitted_inputs: 0 })
            }
        })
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
        // SAFETY: the caller's.
        let layer = unsafe { field::text(layer) };
        self.plugin(&layer, |operator| Ok(state::decode(operator, state)?))
    }

    fn plugin(
        &self,
        layer: &str,
        state: impl FnOnce(&Contract) -> Result<State>,
    ) -> Result<Box<Plugin>, Failure> {
        let subject = format!("{} plugin of layer {layer:?}", self.name.to_string_lossy());
        contain(&subject, || {
            let plan = self.plan.ok_or(Error::Misuse("the name of no operator"))?;
            Ok(Box::new(Plugin::new(plan, state(plan.operator)?, subject.clone())))
        })
    }
}

fn lasting_c_string(text: &str) -> &'static CStr {
    Box::leak(CString::new(text).expect("names have no NUL").into_boxed_c_str())
}
