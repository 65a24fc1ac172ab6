//! Finds the logger that errors go to.

use std::io::{self, Write};
use std::sync::Mutex;

use crate::bridge::ffi::LoggerFinder;
use crate::error::lock;
use crate::tensorrt::TensorRt;

/// The TensorRT that last called `setLoggerFinder`, if it is one that we know.
static CALLER: Mutex<Option<Caller>> = Mutex::new(None);

#[derive(Clone, Copy)]
struct Caller {
    tensorrt: TensorRt,
    finder: *mut LoggerFinder,
}

// SAFETY: TensorRT's finder may be used from any thread.
unsafe impl Send for Caller {}

/// # Safety
/// `finder` is null, or an `ILoggerFinder` that lasts as long as the library's plugins.
pub unsafe fn set_finder(finder: *mut LoggerFinder) {
    // SAFETY: it is not null, so it is a finder.
    let tensorrt = if finder.is_null() { None } else { unsafe { TensorRt::owning(finder) } };
    *lock(&CALLER) = tensorrt.map(|tensorrt| Caller { tensorrt, finder });
}

/// The TensorRT whose finder is set.
pub fn caller() -> Option<TensorRt> {
    lock(&CALLER).map(|caller| caller.tensorrt)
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
