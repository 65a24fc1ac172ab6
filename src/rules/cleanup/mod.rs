//! Nodes that need not run at all.

pub mod constant;
pub mod no_effect;
