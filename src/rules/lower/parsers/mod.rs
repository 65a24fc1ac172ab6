//! What the assertions of TensorRT's ONNX parser refuse, and what it reads wrongly. Most of this is
//! gone from TensorRT-RTX, so no build in the tests can show it.

mod cropping;
mod newer_form;
mod operand_type;
mod power;
mod ranking;
mod size_source;
mod spelling;
mod squeeze;

use trtmend_ir::graph::Node;

use super::control_flow::WITHIN_BOUNDS;
use crate::engine::NoPatch::NotMine;
use crate::engine::{Context, Outcome, Patch, Restriction, Rule};

/// These keep a layer that a later rule would write out by its definition.
pub static EARLY_RULES: &[&Rule] = &[&ranking::RULE];

pub static RULES: &[&Rule] = &[
    &spelling::RULE,
    &newer_form::RULE,
    &cropping::RULE,
    &squeeze::RULE,
    &power::RULE,
    &operand_type::RULE,
    &size_source::RULE,
];

type Repair = (Restriction, fn(&Context) -> Outcome);

/// Defines `RULE` from its description, and a repair for each of its restrictions.
macro_rules! repairs {
    ($about:expr, $($restriction:ident => $repair:expr,)+) => {
        pub static RULE: $crate::engine::Rule = $crate::engine::Rule {
            about: $about,
            phase: $crate::engine::Phase::Lower,
            repairs: &[$($restriction),+],
            apply: |cx| super::repair(cx, &[$(($restriction, $repair)),+]),
        };
    };
}
use repairs;

fn repair(cx: &Context, repairs: &[Repair]) -> Outcome {
    let needed = repairs.iter().find(|(restriction, _)| restriction.is_in(cx));
    // `--apply` asks for a repair although the target lacks the restriction.
    let requested = || repairs.iter().find(|(restriction, _)| restriction.describes(cx));
    needed.or_else(requested).ok_or(NotMine)?.1(cx)
}

/// The same node, with `edit` made to it.
fn edited(cx: &Context, what: &str, edit: impl FnOnce(&mut Node)) -> Outcome {
    Ok(Patch::of_values(cx.b.edited(edit), what))
}
