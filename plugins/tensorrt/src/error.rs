use std::panic::{self, AssertUnwindSafe};
use std::sync::{Mutex, MutexGuard, PoisonError};

use cudarc::driver::DriverError;
use trtmend_sdk::contract::ContractError;
use trtmend_sdk::launch;
use trtmend_sdk::state::StateError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Contract(#[from] ContractError),
    #[error(transparent)]
    State(#[from] StateError),
    #[error("field `{name}` must be {expected}")]
    Field { name: String, expected: &'static str },
    #[error("TensorRT's data type {0} is not supported")]
    DataType(i32),
    #[error(transparent)]
    Launch(#[from] launch::Error),
    /// The caller did not keep to TensorRT's documented interface.
    #[error("it was called with {0}")]
    Misuse(&'static str),
    #[error("there is no CUDA driver: libcuda.so.1 was not found")]
    NoDriver,
    #[error(
        "there is no CUDA driver: libcuda.so is the CUDA toolkit's stub, whose folder must not be \
         in LD_LIBRARY_PATH"
    )]
    StubDriver,
    #[error(
        "it was built for TensorRT {majors}, not for version {0}, and TensorRT-RTX runs no plugins",
        majors = env!("TRTMEND_MAJORS").replace(',', " and ")
    )]
    OtherTensorRt(i32),
    #[error("no CUDA context is current")]
    NoContext,
    #[error("the CUDA driver failed: {0}")]
    Driver(#[from] DriverError),
    #[error(transparent)]
    Cpp(#[from] cxx::Exception),
    #[error("{0}")]
    Panic(String),
}

/// An error and whom it befell, worded for TensorRT's logger.
#[derive(Debug, thiserror::Error)]
#[error("{subject}: {error}")]
pub struct Failure {
    subject: String,
    error: Error,
}

/// Runs `body` on behalf of `subject`. A panic becomes an error, since it must not reach the host.
pub fn contain<T>(subject: &str, body: impl FnOnce() -> Result<T>) -> Result<T, Failure> {
    let outcome = catch_panic(body).unwrap_or_else(|message| Err(Error::Panic(message)));
    outcome.map_err(|error| Failure { subject: subject.to_owned(), error })
}

/// Turns a panic into a message, for a library's own exported functions.
pub fn catch_panic<T>(body: impl FnOnce() -> T) -> Result<T, String> {
    panic::catch_unwind(AssertUnwindSafe(body)).map_err(|payload| {
        let formatted = payload.downcast_ref::<String>().map(String::as_str);
        let message = formatted.or(payload.downcast_ref::<&str>().copied());
        format!("internal error: {}", message.unwrap_or("a panic"))
    })
}

/// Locks `mutex`, also after a contained panic has poisoned it.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(panic = "abort")]
compile_error!("the plugin library must unwind, so that a panic cannot end its host");

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_message() {
        let failure = contain::<()>("layer", || panic!("lost {}", "it".to_owned())).unwrap_err();
        assert_eq!(failure.to_string(), "layer: internal error: lost it");
    }
}
