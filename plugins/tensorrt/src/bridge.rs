//! The C++ types, and the calls that need no plugin. `callbacks` has the other direction.

// cxx cannot carry safety sections. Each pointer is an object of that release of TensorRT.
#![allow(clippy::missing_safety_doc)]

use crate::nvinfer;

#[cxx::bridge(namespace = "trtmend")]
pub mod ffi {
    /// A tensor as TensorRT describes it, not yet checked.
    struct Descriptor {
        data_type: DataType,
        format: TensorFormat,
        /// Negative where a length is not known yet.
        shape: Vec<i64>,
        /// 0 outside `enqueue`.
        address: u64,
    }

    unsafe extern "C++" {
        include!("adapters.h");

        /// TensorRT's `IPluginRegistry`.
        type Registry;
        /// TensorRT's `ILoggerFinder`.
        type LoggerFinder;
        type Logger;

        type Release;
        #[cxx_name = "findRelease"]
        fn find_release(major: i32) -> *const Release;
        unsafe fn remove(
            self: &Release,
            registry: *mut Registry,
            adapter: *mut IPluginCreatorInterface,
        );
        #[cxx_name = "findLogger"]
        unsafe fn find_logger(self: &Release, finder: *mut LoggerFinder) -> Result<*mut Logger>;
        #[cxx_name = "logError"]
        unsafe fn log_error(self: &Release, logger: *mut Logger, message: &CxxString);

        fn constant(builder: Pin<&mut IExprBuilder>, value: i64) -> *const IDimensionExpr;
        #[cxx_name = "constantValue"]
        fn constant_value(expression: &IDimensionExpr) -> i64;
    }

    #[namespace = "nvinfer1"]
    unsafe extern "C++" {
        type DataType = crate::nvinfer::DataType;
        type DimensionOperation = crate::nvinfer::DimensionOperation;
        type TensorFormat = crate::nvinfer::TensorFormat;

        type IPluginCreatorInterface;

        type IDimensionExpr = crate::nvinfer::IDimensionExpr;
        #[cxx_name = "isConstant"]
        fn is_constant(self: &IDimensionExpr) -> bool;

        type IExprBuilder;
        fn operation(
            self: Pin<&mut IExprBuilder>,
            operation: DimensionOperation,
            left: &IDimensionExpr,
            right: &IDimensionExpr,
        ) -> *const IDimensionExpr;
    }
}

// SAFETY: Rust only ever has a reference to one.
unsafe impl cxx::ExternType for nvinfer::IDimensionExpr {
    type Id = cxx::type_id!("nvinfer1::IDimensionExpr");
    type Kind = cxx::kind::Opaque;
}

macro_rules! pass_by_value {
    ($($name:ident = $cxx_name:tt),* $(,)?) => {$(
        // SAFETY: bindgen made this type from the C++ type of that name, which is plain data.
        unsafe impl cxx::ExternType for nvinfer::$name {
            type Id = cxx::type_id!($cxx_name);
            type Kind = cxx::kind::Trivial;
        }
    )*};
}

pass_by_value! {
    DataType = "nvinfer1::DataType",
    DimensionOperation = "nvinfer1::DimensionOperation",
    DimsExprs = "nvinfer1::DimsExprs",
    PluginField = "nvinfer1::PluginField",
    TensorFormat = "nvinfer1::TensorFormat",
}
