/// The result of planning or launching.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call cannot run. TensorRT's logger gets this after the names of operator and layer.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A count is past what a kernel can index.
    #[error("there are too many {what}: the limit is {limit}")]
    TooLarge {
        /// What is counted, in the plural.
        what: &'static str,
        /// The most that there may be.
        limit: u32,
    },
    /// The caller did not keep to TensorRT's documented interface.
    #[error("it was called with {0}")]
    Misuse(&'static str),
    /// Loading a module takes memory and time, so it cannot wait until the launch.
    #[error("its plan does not list the module of the kernel `{0}`")]
    Unlisted(&'static str),
    /// The [`Queue`](super::Queue) failed, and says this.
    #[error("{0}")]
    Device(String),
}
