//! `libtrtmend_plugins`. It has no Rust API: it exports what TensorRT's loader calls, and the
//! functions of `cpp/include/trtmend.h`.

mod rewriter;

use trtmend_tensorrt::Registry;

trtmend_tensorrt::library!(trtmend_operators::CATALOG);

/// # Safety
/// `registry` is an `IPluginRegistry` of the TensorRT whose `getInferLibVersion` gives `version`.
#[unsafe(export_name = "trtmendRegister")]
unsafe extern "C" fn register(registry: *mut Registry, version: i32) -> bool {
    // SAFETY: the header's `registerPlugins` takes both from the application's TensorRT.
    unsafe { LIBRARY.register(registry, version) }
}
