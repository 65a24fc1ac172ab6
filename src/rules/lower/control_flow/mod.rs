//! Functions, Ifs, Loops and what they pass around.

mod batch_first;
mod bounded_if;
mod branch_ranks;
mod branches;
mod chained_loops;
mod growing_loop;
mod moving_slice;
mod open_ended_loop;
mod repetition;
mod selection_in_branch;
mod sequence;

pub use branches::Branches;
pub use repetition::Repetition;
use trtmend_ir::graph::AttributeValue;
use trtmend_ir::infer::Site;

use crate::checks::Fault;
use crate::rules::Family;

pub static FAMILY: Family = Family {
    rules: &[
        &batch_first::RULE,
        &bounded_if::RULE,
        &branch_ranks::RULE,
        &selection_in_branch::RULE,
        &growing_loop::RULE,
        &moving_slice::RULE,
        &open_ended_loop::RULE,
        &chained_loops::RULE,
        &sequence::RULE,
    ],
    unrepaired: &[Fault::rejected(
        RECURRENT,
        |site, _| site.flag("input_forget") || directions_differ(site),
        "TensorRT has no `input_forget`, and one set of activations for both directions",
        "Export each direction as a node of its own, with separate gates.",
    )],
};

const RECURRENT: &[&str] = &["GRU", "LSTM", "RNN"];

fn directions_differ(site: &Site) -> bool {
    let Some(AttributeValue::Opaque(list)) = site.attribute("activations") else { return false };
    let (forward, reverse) = list.strings.split_at(list.strings.len() / 2);
    site.text("direction") == Some("bidirectional") && forward != reverse
}
