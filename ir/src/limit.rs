//! How far a model may grow. Each limit is far above any real model, and a small file meets it
//! within 1 GB of memory.

use std::panic;

use crate::error::Error;

/// Protobuf parsers stop at 100 levels, and each subgraph takes three.
pub const DEEPEST_SUBGRAPH: usize = 30;

/// The values that inlining, unrolling and all other rules may add, and more for each of the file's.
pub const MOST_NEW_VALUES: usize = 400_000;
pub const MOST_NEW_VALUES_EACH: usize = 32;

/// The elements of all the constants that inference computes.
pub const MOST_COMPUTED_ELEMENTS: usize = 1 << 24;

/// Nothing is inferred about a shape of more axes. NumPy and PyTorch stop here too.
pub const MOST_INFERRED_AXES: usize = 64;

/// How much of a node's name the names of its replacements repeat.
pub const LONGEST_PREFIX: usize = 200;

pub fn nested_too_deep() -> Error {
    Error::Limit(format!("subgraphs are nested more than {DEEPEST_SUBGRAPH} deep"))
}

/// Ends the run with [`Error::Limit`]. Formulas cannot fail, which keeps them readable, so this
/// unwinds to [`contain`](crate::error::contain). It is no panic, and prints nothing.
pub fn exceeded(cause: String) -> ! {
    panic::resume_unwind(Box::new(Error::Limit(cause)))
}
