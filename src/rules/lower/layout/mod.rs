//! Slices, repeats and axes.

mod constant_of_shape;
mod high_rank;
mod low_rank;
mod shape_from_data;
mod slice;
mod tile;

pub use shape_from_data::{FLOAT_INPUT, sizes};
use trtmend_ir::infer::{REDUCTIONS, Site};
use trtmend_ir::target::Feature;

use crate::checks::Fault;
use crate::rules::Family;

const COMPUTED: &str = "its axes are not a stored constant";
const STORE: &str = "Make the axes a constant.";
fn is_computed(site: &Site, position: usize) -> bool {
    site.operand(position).is_some_and(|operand| !operand.is_stored())
}

pub static FAMILY: Family = Family {
    rules: &[
        &high_rank::RULE,
        &low_rank::RULE,
        &shape_from_data::RULE,
        &tile::RULE,
        &constant_of_shape::RULE,
        &slice::RULE,
    ],
    unrepaired: &[
        Fault::rejected(&["Slice"], |site, _| is_computed(site, 3), COMPUTED, STORE)
            .unless(Feature::ComputedSliceAxes),
        Fault::rejected(&["Squeeze", "Unsqueeze"], |site, _| is_computed(site, 1), COMPUTED, STORE)
            .unless(Feature::ComputedSqueezeAxes),
        Fault::rejected(&["CumSum"], |site, _| is_computed(site, 1), COMPUTED, STORE)
            .unless(Feature::ComputedCumSumAxis),
        Fault::rejected(REDUCTIONS, |site, _| is_computed(site, 1), COMPUTED, STORE),
        Fault::rejected(
            &["LogSoftmax", "ReduceSum", "Softmax", "Split", "Squeeze", "Unsqueeze"],
            |site, it| it.opset >= 13 && site.int("axis") != Some(-1),
            "the target reads it as opset 11 defines it",
            "Export at opset 11.",
        )
        .unless(Feature::Opset13),
    ],
};
