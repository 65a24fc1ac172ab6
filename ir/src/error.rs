use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};

use crate::printable::printable;

/// Bad input or usage. Nothing has been written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The model or its weights cannot be read.
    #[error("cannot read {}: {source}", printable(&path.to_string_lossy()))]
    #[non_exhaustive]
    Read {
        /// The file.
        path: PathBuf,
        /// Why not.
        source: io::Error,
    },
    /// The result cannot be written.
    #[error("cannot write {}: {source}", path.display())]
    #[non_exhaustive]
    Write {
        /// The file.
        path: PathBuf,
        /// Why not.
        source: io::Error,
    },
    /// The file is not a well-formed ONNX model.
    #[error("invalid model: {}", printable(.0))]
    InvalidModel(String),
    /// An option is malformed, or does not fit the model or the target.
    #[error("{0}")]
    InvalidOption(String),
    /// The model is beyond one of trtmend's stated limits.
    #[error("{}", printable(.0))]
    Limit(String),
    /// TensorRT, or something else that a build needs, is missing or does not work.
    #[error("{}", printable(.0))]
    Installation(String),
    /// The caller asked a build to end.
    #[error("interrupted")]
    Interrupted,
    /// trtmend itself is at fault.
    #[error("internal error: {}. Please report it, with the model if you can", printable(.0))]
    Internal(String),
}

impl Error {
    #[doc(hidden)]
    pub fn read(path: &Path, source: io::Error) -> Self {
        Self::Read { path: path.to_owned(), source }
    }

    #[doc(hidden)]
    pub fn write(path: &Path, source: io::Error) -> Self {
        Self::Write { path: path.to_owned(), source }
    }
}

/// Runs `body`, and turns an exceeded limit or a panic into an error.
pub fn contain<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|payload| {
        let payload = match payload.downcast::<Error>() {
            Ok(error) => return Err(*error),
            Err(panic) => panic,
        };
        let formatted = payload.downcast_ref::<String>().map(String::as_str);
        let message = formatted.or(payload.downcast_ref::<&str>().copied());
        Err(Error::Internal(message.unwrap_or("a panic").to_owned()))
    })
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Returns [`Error::InvalidModel`] with a formatted cause.
#[macro_export]
macro_rules! invalid_model {
    ($($cause:tt)*) => {
        return Err($crate::error::Error::InvalidModel(format!($($cause)*)))
    };
}
pub use crate::invalid_model;
