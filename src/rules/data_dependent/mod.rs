//! Operators whose work or shapes depend on the data.

mod flat_index;
mod scatter_reduction;

use super::{Context, Family, NoPatch, declined};
use crate::checks::Fault;
use crate::target::LARGEST_TOP_K;

pub static FAMILY: Family = Family {
    rules: &[&scatter_reduction::RULE],
    unrepaired: &[Fault::rejected(
        &["TopK"],
        |site, _| site.int("k").or_else(|| site.operand(1)?.int()) > Some(LARGEST_TOP_K),
        "TensorRT's TopK stops at K = 3840",
        "Take fewer elements, or sort outside the engine.",
    )],
};

/// Declines if no length may depend on a tensor's values. That came to TensorRT with NonZero.
pub fn need_data_dependent_shapes(context: &Context) -> Result<(), NoPatch> {
    let target = context.options.target;
    if target.is_rtx() || target.imports("", "NonZero") {
        return Ok(());
    }
    Err(declined(
        format!("its result's length depends on the data, which {target} cannot express"),
        "Build with trt8.5 or later, or keep a fixed size and a mask.",
    ))
}
