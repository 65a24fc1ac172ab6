//! What several operators share.

pub(crate) mod bilinear;
pub(crate) mod blend;
pub(crate) mod boxes;
pub(crate) mod cloud;
pub(crate) mod distances;
pub(crate) mod features;
pub(crate) mod nearest;
pub mod order;
pub(crate) mod points;
pub(crate) mod query_chunks;
pub mod rows;
pub(crate) mod runs;
pub(crate) mod search;
pub(crate) mod sparse;
pub(crate) mod tree;

pub use search::builds_a_tree as search_builds_a_tree;
use trtmend_sdk::contract::{Condition, Extent, LARGEST_INT};

/// The ONNX domain of our nodes, and the TensorRT namespace of our plugins.
pub const NAMESPACE: &str = "trtmend";

/// The kernels count a grid's cells in an `i32`.
pub(crate) const fn few_enough(cells: Extent) -> Condition {
    Condition::new(cells, &[0..=LARGEST_INT], "the grid has more than 2^31 - 1 cells")
}
