use std::io;
use std::path::PathBuf;

/// Bad input or usage. Nothing has been written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The model or its weights cannot be read.
    #[error("cannot read {}: {source}", path.display())]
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
    #[error("invalid model: {0}")]
    InvalidModel(String),
    /// An option is malformed, or does not fit the model or the target.
    #[error("{0}")]
    InvalidOption(String),
    /// The model is beyond one of trtmend's stated limits.
    #[error("{0}")]
    Limit(String),
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Returns [`Error::InvalidModel`] with a formatted cause.
macro_rules! invalid_model {
    ($($cause:tt)*) => {
        return Err($crate::Error::InvalidModel(format!($($cause)*)))
    };
}
pub(crate) use invalid_model;
