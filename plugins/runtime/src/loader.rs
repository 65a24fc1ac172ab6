//! The functions by which the library is loaded and registered, and the logger that they bring.

use std::io::{self, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::adapter::Adapter;
use crate::bridge::ffi::{LoggerFinder, Registry};
use crate::error::{Error, Result, contain};
use crate::registration;
use crate::tensorrt::{TensorRt, release_of};

/// The TensorRT that last called `setLoggerFinder`, if it is one that we know.
static CALLER: Mutex<Option<Caller>> = Mutex::new(None);

#[derive(Clone, Copy)]
struct Caller {
    tensorrt: TensorRt,
    finder: *mut LoggerFinder,
}

// SAFETY: TensorRT's finder may be used from any thread.
unsafe impl Send for Caller {}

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
/// `finder` is null, or an `ILoggerFinder` that lasts as long as the library's plugins.
#[unsafe(export_name = "setLoggerFinder")]
unsafe extern "C" fn set_logger_finder(finder: *mut LoggerFinder) {
    entry_point(|| {
        // SAFETY: the caller's.
        let tensorrt = if finder.is_null() { None } else { unsafe { TensorRt::owning(finder) } };
        *lock(&CALLER) = tensorrt.map(|tensorrt| Caller { tensorrt, finder });
        Ok(())
    });
}

#[cfg_attr(before_tensorrt_10, unsafe(export_name = "getPluginCreators"))]
#[cfg_attr(not(before_tensorrt_10), unsafe(export_name = "getCreators"))]
extern "C" fn get_creators(count: &mut i32) -> *const Adapter {
    *count = 0;
    entry_point(|| {
        let caller = lock(&CALLER).map(|caller| caller.tensorrt);
        let adapters = registration::hand_over(caller)?;
        *count = adapters.len() as i32;
        Ok(adapters.as_ptr())
    })
}

/// Sends `message` to TensorRT's logger, or to standard error while there is none.
pub fn log_error(message: &[u8]) {
    let message = format!("trtmend: {}", String::from_utf8_lossy(message));
    let caller = *lock(&CALLER);
    // SAFETY: a caller's finder is that of its TensorRT.
    let logged = unsafe {
        match caller {
            Some(Caller { tensorrt, finder }) => tensorrt.log_error(Some(finder), &message),
            None => TensorRt::all().iter().any(|tensorrt| tensorrt.log_error(None, &message)),
        }
    };
    if !logged {
        // Unlike eprintln, this cannot panic.
        let _ = writeln!(io::stderr(), "{message}");
    }
}

/// Runs the body of a function that has no way to report an error but the log.
fn entry_point<T: Default>(body: impl FnOnce() -> Result<T>) -> T {
    contain("loading the plugin library", body).unwrap_or_else(|failure| {
        log_error(failure.to_string().as_bytes());
        T::default()
    })
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
