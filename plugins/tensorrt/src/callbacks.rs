//! What the C++ adapters call, and what makes them.
//!
//! cxx aborts the process on a panic, so a Rust function here either cannot panic or contains its
//! panics. An `Err` arrives in C++ as an exception, which the adapters log and turn into a status.

// cxx cannot carry the safety sections, which are on the definitions.
#![allow(clippy::missing_safety_doc)]

use crate::creator::Creator;
use crate::log::log_error;
use crate::plugin::Plugin;

#[cxx::bridge(namespace = "trtmend")]
pub mod ffi {
    extern "Rust" {
        #[cxx_name = "logError"]
        fn log_error(message: &[u8]);

        type Creator;
        fn name(self: &Creator) -> *const c_char;
        fn version(self: &Creator) -> *const c_char;
        #[cxx_name = "pluginNamespace"]
        fn namespace(self: &Creator) -> *const c_char;
        #[cxx_name = "declaredFields"]
        fn declared_fields(self: &Creator) -> &[PluginField];
        unsafe fn create(
            self: &Creator,
            layer: *const c_char,
            fields: &[PluginField],
            from_engine: bool,
        ) -> Result<Box<Plugin>>;
        unsafe fn deserialize(
            self: &Creator,
            layer: *const c_char,
            state: &[u8],
        ) -> Result<Box<Plugin>>;

        type Plugin;
        fn duplicate(self: &Plugin) -> Box<Plugin>;
        fn state(self: &Plugin) -> &[u8];
        #[cxx_name = "stateField"]
        fn state_field(self: &Plugin) -> PluginField;
        #[cxx_name = "inputCount"]
        fn input_count(self: &Plugin) -> i32;
        #[cxx_name = "outputCount"]
        fn output_count(self: &Plugin) -> i32;
        #[cxx_name = "outputTypes"]
        fn output_types(self: &Plugin, inputs: &[DataType], outputs: &mut [DataType])
        -> Result<()>;
        #[cxx_name = "outputShapes"]
        unsafe fn output_shapes(
            self: &Plugin,
            inputs: &[DimsExprs],
            outputs: &mut [DimsExprs],
            builder: Pin<&mut IExprBuilder>,
        ) -> Result<()>;
        fn supports(self: &Plugin, tensors: &[Descriptor], input_count: usize) -> Result<bool>;
        fn configure(self: &Plugin, inputs: &[Descriptor], outputs: &[Descriptor]) -> Result<()>;
        #[cxx_name = "workspaceBytes"]
        fn workspace_bytes(self: &Plugin, inputs: &[Descriptor]) -> Result<usize>;
        fn prepare(self: &mut Plugin) -> Result<()>;
        unsafe fn enqueue(
            self: &Plugin,
            inputs: &[Descriptor],
            outputs: &[Descriptor],
            workspace: u64,
            stream: usize,
        ) -> Result<()>;
    }

    unsafe extern "C++" {
        include!("trtmend-tensorrt/src/bridge.rs.h");

        type Descriptor = crate::bridge::ffi::Descriptor;
        type Registry = crate::bridge::ffi::Registry;
        type Release = crate::bridge::ffi::Release;

        #[cxx_name = "newV2Creator"]
        fn new_v2_creator(
            self: &Release,
            creator: &'static Creator,
        ) -> Result<*mut IPluginCreatorInterface>;
        #[cxx_name = "newV3Creator"]
        fn new_v3_creator(creator: &'static Creator) -> Result<*mut IPluginCreatorInterface>;
        unsafe fn add(
            self: &Release,
            registry: *mut Registry,
            creator: &Creator,
            adapter: *mut IPluginCreatorInterface,
        ) -> bool;
    }

    #[namespace = "nvinfer1"]
    extern "C++" {
        type DataType = crate::nvinfer::DataType;
        type DimsExprs = crate::nvinfer::DimsExprs;
        type PluginField = crate::nvinfer::PluginField;
        type IExprBuilder = crate::bridge::ffi::IExprBuilder;
        type IPluginCreatorInterface = crate::bridge::ffi::IPluginCreatorInterface;
    }
}
