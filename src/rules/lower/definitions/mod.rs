//! Standard operators that the target lacks, written by their definitions.

pub mod attention;
mod einsum;
pub mod elementwise;
pub mod indexing;
mod loss;
pub mod matrix;
pub mod normalization;
mod recurrence;
mod remainder;
mod signal;

use crate::engine::Rule;

pub static RULES: &[&Rule] = &[
    &attention::RULE,
    &einsum::RULE,
    &elementwise::RULE,
    &indexing::RULE,
    &loss::RULE,
    &matrix::RULE,
    &normalization::RULE,
    &recurrence::RULE,
    &signal::RULE,
];
