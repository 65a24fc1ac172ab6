//! Operators of other domains, written in standard ones.

mod aten;
mod fused;
mod openmmlab;
mod transformer;

use crate::rules::Family;

pub static FAMILY: Family = Family {
    rules: &[&aten::RULE, &fused::RULE, &openmmlab::RULE, &transformer::RULE],
    unrepaired: &[],
};
