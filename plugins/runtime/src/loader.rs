//! The functions by which the library is loaded and registered.

use crate::adapter::Adapter;
use crate::bridge::ffi::{LoggerFinder, Registry};
use crate::error::{Error, Result, contain};
use crate::tensorrt::release_of;
use crate::{log, registration};

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = register_everywhere;

extern "C" fn register_everywhere() {
    entry_point(registration::on_load);
}

/// # Safety
/// `registry` is an `IPluginRegistry` of the TensorRT whose `getInferLibVersion` gives `version`.
#[unsafe(export_name = "trtmendRegister")]
unsafe extern "C" fn register(registry: *mut Registry, version: i32) -> bool {
    entry_point(|| {
        let release = release_of(version).ok_or(Error::OtherTensorRt(version))?;
        if registry.is_null() {
            return Err(Error::Misuse("no registry"));
        }
        // SAFETY: the caller's.
        unsafe { registration::on_request(release, registry) }.map(|()| true)
    })
}

/// # Safety
/// As for [`log::set_finder`].
#[unsafe(export_name = "setLoggerFinder")]
unsafe extern "C" fn set_logger_finder(finder: *mut LoggerFinder) {
    entry_point(|| {
        // SAFETY: the caller's.
        unsafe { log::set_finder(finder) };
        Ok(())
    });
}

#[cfg_attr(before_tensorrt_10, unsafe(export_name = "getPluginCreators"))]
#[cfg_attr(not(before_tensorrt_10), unsafe(export_name = "getCreators"))]
extern "C" fn get_creators(count: &mut i32) -> *const Adapter {
    *count = 0;
    entry_point(|| {
        let adapters = registration::hand_over(log::caller())?;
        *count = adapters.len() as i32;
        Ok(adapters.as_ptr())
    })
}

/// Runs the body of a function that has no way to report an error but the log.
fn entry_point<T: Default>(body: impl FnOnce() -> Result<T>) -> T {
    contain("loading the plugin library", body).unwrap_or_else(|failure| {
        log::log_error(failure.to_string().as_bytes());
        T::default()
    })
}
