//! Operators whose work or shapes depend on the data.

mod detection;
mod flat_index;
mod scatter_reduction;
mod selection;
mod suppression;

pub use flat_index::Rows;

use super::{Context, Family, NoPatch, declined};
use crate::target::Feature;

pub static FAMILY: Family = Family {
    rules: &[&scatter_reduction::RULE, &selection::RULE, &detection::RULE],
    unrepaired: &[],
};

/// Declines if no length may depend on a tensor's values.
pub fn need_data_dependent_shapes(context: &Context) -> Result<(), NoPatch> {
    let target = context.options.target;
    if target.has(Feature::DataDependentShapes) {
        return Ok(());
    }
    Err(declined(
        format!("its result's length depends on the data, which {target} cannot express"),
        "Build with trt8.5 or later, or keep a fixed size and a mask.",
    ))
}
