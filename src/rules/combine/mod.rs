//! Makes calls of our operators do less work together than they would apart.

mod ball_group;
mod gathering;
mod interpolation;
mod leaky_correlation;
mod sample_of_sample;
mod shared_tree;

use trtmend_ir::graph::{Node, ValueId};
use trtmend_ir::matching::Term;
use trtmend_sdk::Operator;

use super::operator_call::is_call;
use crate::engine::{Context, Rule};

pub static RULES: &[&Rule] = &[
    &sample_of_sample::RULE,
    &ball_group::RULE,
    &interpolation::RULE,
    &leaky_correlation::RULE,
    &shared_tree::RULE,
];

/// The call of `operator` that computes `value`, and its leading inputs.
fn made_by<'a, const N: usize>(
    cx: &Context,
    value: Term<'a>,
    operator: &Operator,
) -> Option<(&'a Node, [Term<'a>; N])> {
    let node = value.producer().filter(|it| is_call(&cx.b.inferred(it), operator))?;
    Some((node, value.leading(node)?))
}

/// Whether no other node needs `value`, so that it is not computed twice after a fusion.
fn is_read_once(cx: &Context, value: Term) -> bool {
    cx.uses.count(value.id) == 1
}

/// One cloud, whether its coordinates come first or last. Libraries swap those axes again and again.
#[derive(Clone, Copy, PartialEq)]
struct Cloud {
    source: ValueId,
    is_swapped: bool,
}

impl Cloud {
    fn of(mut value: Term) -> Self {
        let mut is_swapped = false;
        while let Some(node) = value.producer().filter(|it| is_copy_or_swap(it)) {
            is_swapped ^= node.op == "Transpose";
            value = value.other(node.input(0).expect("it has an input"));
        }
        Self { source: value.id, is_swapped }
    }

    fn swapped(self) -> Self {
        Self { is_swapped: !self.is_swapped, ..self }
    }
}

fn is_copy_or_swap(node: &Node) -> bool {
    let is_swap = || {
        node.standard_op() == "Transpose" && node.ints("perm").is_some_and(|it| *it == [0, 2, 1])
    };
    node.input(0).is_some() && (node.standard_op() == "Identity" || is_swap())
}
