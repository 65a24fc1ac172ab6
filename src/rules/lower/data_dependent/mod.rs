//! Operators whose work or shapes depend on the data.

mod detection;
mod flat_index;
mod scatter_reduction;
pub mod selection;
mod suppression;

pub use flat_index::Rows;

use crate::engine::Rule;

pub static RULES: &[&Rule] = &[&scatter_reduction::RULE, &selection::RULE, &detection::RULE];
