//! Functions, Ifs and Loops.

mod chained_loops;
pub mod decided_if;
mod faults;
pub mod function_call;

use super::Family;
use crate::checks::Fault;

pub static FAMILY: Family = Family {
    rules: &[&chained_loops::RULE],
    unrepaired: &[
        Fault::wrong(
            &["GRU", "LSTM", "RNN"],
            |site, _| site.flag("layout"),
            "TensorRT takes a batch-first sequence as time-first",
            "Transpose the input and the outputs, and use `layout` 0.",
        ),
        Fault::wrong(
            &["Loop"],
            faults::may_stop_early,
            "TensorRT gives a scan output a fixed length, even if the loop stops early",
            "Loop a fixed number of times, and return how many results count.",
        ),
        Fault::rejected(
            &["If"],
            faults::branches_differ_in_rank,
            "its branches give results of different ranks",
            "If it comes from `squeeze` on a dynamic axis, index or reshape instead.",
        ),
        Fault::rejected(
            &["Loop"],
            faults::carried_value_changes_shape,
            "a carried value changes its shape from one iteration to the next",
            "Carry a tensor of the final size, and write into it.",
        ),
    ],
};
