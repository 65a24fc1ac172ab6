//! Other spellings of what the target should take as it is. `trtmend build` asks for them when the
//! builder fails, and `--apply` does. Each holds for any node that it accepts, and for lengths of 0.

mod axes;
mod barriers;
mod branches;
mod constants;
mod deconvolution;
mod definitions;
mod indexing;
mod loops;
mod recurrence;
mod reductions;
mod types;

use trtmend_ir::builder::Expr;

use crate::engine::{Context, Patch, Rule};

/// These leave the engine about as fast. The search tries them in this order.
pub static CHEAP: &[&Rule] = &[
    &axes::BATCH_AXIS,
    &branches::IMPOSSIBLE,
    &constants::FOLDED,
    &reductions::UNFLATTENED,
    &indexing::INTEGER_RANGE,
    &axes::IMAGE_AXES,
    &types::FLOAT32,
    &types::INDICES,
    &reductions::STEPWISE,
    &indexing::SCATTER_BY_COORDINATES,
    &axes::BROADCAST,
    &branches::BOTH,
    &barriers::GATHERED_INPUTS,
    &definitions::SIMPLER_OPERATORS,
    &barriers::SCATTERED_INPUTS,
    &barriers::SCATTERED_RESULTS,
];

/// These cost time or memory, and come after the rules that the target was thought not to need.
pub static COSTLY: &[&Rule] = &[
    &axes::LEADING_AXIS,
    &types::WIDER,
    &constants::UNFOLDED,
    &deconvolution::RULE,
    &recurrence::UNROLLED,
    &recurrence::AS_LOOP,
    &definitions::WITHOUT_LAYER,
    &loops::RULE,
];

/// Those that take an If, a Loop or a Scan away from around a node.
pub static UNNESTING: &[&Rule] = &[&branches::IMPOSSIBLE, &branches::BOTH, &loops::RULE];

/// The node again: on `before` of each input, edited, and with `after` of each output.
fn between<'b>(
    cx: &Context<'b>,
    before: impl Fn(usize, Expr<'b>) -> Expr<'b>,
    edit: impl FnOnce(&mut trtmend_ir::graph::Node),
    after: impl Fn(usize, Expr<'b>) -> Expr<'b>,
    what: &str,
) -> Patch {
    let b = cx.b;
    let inputs = (0..cx.inputs.len()).map(|it| Some(before(it, b.input(it)?).id)).collect();
    let outputs = b.edited(|node| {
        node.inputs = inputs;
        edit(node);
    });
    let finish = |(position, output): (usize, Option<_>)| {
        Some(after(position, b.value(output.filter(|_| cx.needs(position))?)).id)
    };
    Patch::of_values(outputs.into_iter().enumerate().map(finish).collect(), what)
}

/// For an input or an output that stays as it is.
fn same(_: usize, value: Expr) -> Expr {
    value
}

/// `value` in the shape that these vectors make up, where a length of 0 is an empty axis.
fn reshaped<'b>(value: Expr<'b>, lengths: &[Expr<'b>]) -> Expr<'b> {
    let shape = value.builder.concat(lengths);
    if !shape.fact().integers().is_some_and(|it| it.iter().all(|length| length.is_at_least(1))) {
        value.builder.require_opset(14);
    }
    value.reshape(shape)
}

/// Declares a rule that can be asked for on any node. It runs by itself only for what it `repairs`.
macro_rules! spelling {
    ($rule:ident, $name:literal, $grade:ident, $apply:expr, $why:literal, $doc:literal $(, repairs: [$($restriction:ident),+])?) => {
        pub static $rule: $crate::engine::Rule = $crate::engine::Rule {
            about: $crate::engine::About {
                name: $name,
                grade: $crate::engine::Grade::$grade,
                why: $why,
                doc: $doc,
            },
            phase: $crate::engine::Phase::OnRequest,
            repairs: &[$($($restriction),+)?],
            apply: $apply,
        };
    };
}
use spelling;
