//! Standard operators that the target lacks, written by their definitions.

mod matrix;
mod table;

pub(super) use table::{Call, formulas, malformed, rank_of};

use super::Family;
use crate::checks::Fault;

pub static FAMILY: Family = Family {
    rules: &[&matrix::RULE],
    unrepaired: &[
        Fault::rejected(
            &["LayerNormalization"],
            |site, _| site.defined().count() > 1,
            "TensorRT gives only this operator's first output",
            "Export it without the other outputs.",
        ),
        Fault::rejected(
            &["EyeLike"],
            |site, _| site.rank(0).is_some() && site.operand(0).and_then(|it| it.dims()).is_none(),
            "TensorRT's EyeLike needs a static shape",
            "Compare two ranges instead.",
        ),
    ],
};
