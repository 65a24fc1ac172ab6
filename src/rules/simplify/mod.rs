//! Nodes that need not run at all.

pub mod constant;
pub mod decided_if;
pub mod function_call;
pub mod no_effect;
