//! Operators of other domains, written in standard ones.

mod aten;
mod fused;
mod openmmlab;
mod transformer;

use crate::engine::Rule;

pub static RULES: &[&Rule] = &[&aten::RULE, &fused::RULE, &openmmlab::RULE, &transformer::RULE];
