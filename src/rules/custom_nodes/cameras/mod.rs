//! The plugin nodes of camera and BEV detectors.

mod attention;
mod bev;
pub mod two_stage;

use trtmend_ir::builder::Expr;

use crate::engine::{Context, NoPatch, Rule, malformed, rank_of};

pub static RULES: &[&Rule] = &[&attention::RULE, &bev::RULE, &two_stage::RULE];

pub static BY_NAME: &[(&Rule, &[&str])] = &[
    (&attention::RULE, attention::NAMES),
    (&bev::RULE, bev::NAMES),
    (&two_stage::RULE, two_stage::NAMES),
];

/// All the node's inputs, which must have these ranks if theirs are known.
fn of_ranks<'b, const N: usize>(
    cx: &Context<'b>,
    ranks: [usize; N],
) -> Result<[Expr<'b>; N], NoPatch> {
    let inputs = all_inputs(cx)?;
    match inputs.iter().zip(ranks).all(|(&input, rank)| rank_of(input).unwrap_or(rank) == rank) {
        true => Ok(inputs),
        false => Err(malformed(&format!("its inputs do not have the ranks {ranks:?}"))),
    }
}

fn all_inputs<'b, const N: usize>(cx: &Context<'b>) -> Result<[Expr<'b>; N], NoPatch> {
    match cx.inputs.len() {
        count if count == N => cx.leading(),
        count => Err(malformed(&format!("it has {count} inputs, not {N}"))),
    }
}

fn number(cx: &Context, name: &str) -> Result<f32, NoPatch> {
    let whole = || cx.int(name).map(|it| it as f32);
    cx.float(name).or_else(whole).ok_or_else(|| malformed(&format!("it has no `{name}`")))
}
