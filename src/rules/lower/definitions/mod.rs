//! Standard operators that the target lacks, written by their definitions.

pub mod attention;
mod einsum;
pub mod elementwise;
mod indexing;
mod loss;
pub mod matrix;
pub mod normalization;
mod recurrence;
mod signal;

use crate::checks::Fault;
use crate::rules::Family;

pub static FAMILY: Family = Family {
    rules: &[
        &attention::RULE,
        &einsum::RULE,
        &elementwise::RULE,
        &indexing::RULE,
        &loss::RULE,
        &matrix::RULE,
        &normalization::RULE,
        &recurrence::RULE,
        &signal::RULE,
    ],
    unrepaired: &[Fault::rejected(
        &["BatchNormalization", "Dropout"],
        |site, _| {
            site.flag("training_mode")
                || site.op == "Dropout" && site.operand(2).is_some_and(|it| it.int() != Some(0))
        },
        "TensorRT does not train",
        "Call `model.eval()` before the export.",
    )],
};
