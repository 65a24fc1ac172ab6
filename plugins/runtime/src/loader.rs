//! The two ways in which the library is loaded, and the logger that each brings.
//!
//! A plain `dlopen` calls nothing, so the library registers its creators as it loads.
//! `IPluginRegistry::loadLibrary` opens it in the same way, but then asks for the creators, and
//! fails if any is registered already. So being asked withdraws the first registration.

use std::io::{self, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::adapter::{Adapter, Offer};
use crate::bridge::ffi::LoggerFinder;
use crate::error::{Result, contain};
use crate::tensorrt::TensorRt;

/// The TensorRT that last called `setLoggerFinder`, if it is one that we know.
static CALLER: Mutex<Option<Caller>> = Mutex::new(None);
static SELF_REGISTERED: Mutex<Vec<(TensorRt, Adapter)>> = Mutex::new(Vec::new());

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
    entry_point(|| {
        for tensorrt in TensorRt::all() {
            let offer = Offer::to(Some(tensorrt.release))?;
            for (creator, &adapter) in offer.creators.iter().zip(&offer.adapters) {
                if tensorrt.register(creator, adapter) {
                    lock(&SELF_REGISTERED).push((tensorrt, adapter));
                }
            }
        }
        Ok(())
    });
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

#[unsafe(export_name = "getCreators")]
extern "C" fn get_creators(count: &mut i32) -> *const Adapter {
    *count = 0;
    entry_point(|| {
        let caller = lock(&CALLER).map(|caller| caller.tensorrt);
        let withdrawn: Vec<_> =
            lock(&SELF_REGISTERED).extract_if(.., |(owner, _)| Some(*owner) == caller).collect();
        for (tensorrt, adapter) in withdrawn {
            tensorrt.deregister(adapter);
        }
        let adapters = &Offer::to(caller.map(|tensorrt| tensorrt.release))?.adapters;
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
