//! What `--precision` has done.

use serde::Serialize;

/// The result of [`Options::precision`](crate::Options::precision).
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Narrowing {
    /// `float16` or `bfloat16`.
    pub element: String,
    /// Of all multiply-adds, from 0 to 1. A dynamic length counts as its upper bound, or as 1 without one.
    pub narrow_share: f64,
    /// The nodes that stay float32.
    pub wide: Vec<WideNodes>,
    /// The largest error of an output on the given inputs, as a share of its range, if there were any.
    pub error: Option<f64>,
    #[serde(skip)]
    pub(crate) has_changed: bool,
}

/// Nodes that stay float32 for one reason.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct WideNodes {
    /// A clause that follows "as".
    pub why: &'static str,
    /// Their names.
    pub nodes: Vec<String>,
}
