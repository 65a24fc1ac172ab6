//! Nodes that need not run at all.

mod constant;
mod decided_if;
mod function_call;
mod no_effect;

use crate::engine::Rule;

pub static RULES: &[&Rule] =
    &[&function_call::RULE, &constant::RULE, &no_effect::RULE, &decided_if::RULE];
