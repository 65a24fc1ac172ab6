//! Ifs, Loops and what they pass around.

mod batch_first;
mod bounded_if;
mod branch_lengths;
mod branch_ranks;
mod branches;
mod chained_loops;
mod growing_loop;
mod guard;
mod moving_slice;
mod open_ended_loop;
mod recurrent_elu;
mod repetition;
mod scan;
mod selection_in_branch;
mod sequence;
mod squeeze_in_branch;
mod varying;
mod varying_resize;

pub use bounded_if::WITHIN_BOUNDS;
pub use branches::Branches;
pub use recurrent_elu::ELU_BETWEEN_RECURRENCES;
pub use repetition::{Repetition, always_continues};

use crate::engine::Rule;

pub static RULES: &[&Rule] = &[
    &batch_first::RULE,
    &bounded_if::RULE,
    &branch_ranks::RULE,
    &selection_in_branch::RULE,
    &branch_lengths::MOVING,
    &branch_lengths::PADDING,
    &growing_loop::RULE,
    &varying_resize::RULE,
    &moving_slice::RULE,
    &open_ended_loop::RULE,
    &chained_loops::RULE,
    &recurrent_elu::RULE,
    &sequence::RULE,
    &scan::RULE,
    &squeeze_in_branch::RULE,
];
