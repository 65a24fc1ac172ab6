use std::ops::RangeInclusive;

use trtmend_contract::{Attributes, Contract};
use trtmend_ir::builder::{Builder, Expr};
use trtmend_ir::target::Target;

use crate::launch::Plan;
use crate::operands::{Fallback, Operands};
use crate::stored::{OLDEST_INLINED_OPSET, Stored};

/// All that trtmend knows about one operator.
#[derive(Debug)]
pub struct Operator {
    /// Its name, attributes, types and shapes.
    pub contract: Contract,
    /// Its work on the GPU. One that was read from a file has none: its own library has that.
    pub plan: Option<Plan>,
    /// Nodes that differ from it only in their spelling, written as `--map` takes them.
    pub spellings: &'static [&'static str],
    /// What other libraries call it, for its documentation.
    pub known_as: Option<&'static str>,
    pub(crate) body: Body,
    pub(crate) native: Option<Native>,
    pub(crate) cost: Option<&'static str>,
}

/// The fallback, as its author wrote it or as a file holds it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Body {
    Formula(Fallback),
    Stored(&'static Stored),
}

impl Body {
    /// The opsets that it can be written at.
    pub fn opsets(self) -> RangeInclusive<i64> {
        match self {
            Self::Formula(_) => OLDEST_INLINED_OPSET..=i64::MAX,
            Self::Stored(stored) => stored.opsets(),
        }
    }

    pub fn write<'b>(self, b: &'b Builder, call: &Operands<'b>) -> Vec<Expr<'b>> {
        match self {
            Self::Formula(formula) => formula(b, call),
            Self::Stored(stored) => stored.write(b, call),
        }
    }
}

/// TensorRT's own layer, if the target has one that is as good for these inputs and attributes.
pub type Native =
    for<'b> fn(&'b Builder, &[Expr<'b>], &Attributes, Target) -> Option<Vec<Expr<'b>>>;

impl Operator {
    /// An operator that runs as `fallback` wherever its plugin does not.
    pub const fn new(contract: Contract, fallback: Fallback) -> Self {
        Self::with_body(contract, Body::Formula(fallback))
    }

    /// Gives it kernels, so that its library offers it to TensorRT as a plugin.
    pub const fn plan(self, plan: Plan) -> Self {
        Self { plan: Some(plan), ..self }
    }

    pub(crate) const fn with_body(contract: Contract, body: Body) -> Self {
        Self {
            contract,
            plan: None,
            spellings: &[],
            known_as: None,
            body,
            native: None,
            cost: None,
        }
    }

    /// Takes these nodes as the operator without `--map`, such as `*::my_op=MyOp,size=@n`.
    ///
    /// A spelling is a value of `--map` in which `|` separates several domains or names, and `*` is
    /// any domain. Where libraries disagree, list every convention for any domain, each followed by
    /// ` # ` and what sets it apart: a node that could be several is then declined. A spelling
    /// speaks for its convention if it names the node's domain, or ends in `when made by OP`,
    /// `when read by OP` or `when unread`, which concern the first input and the first output.
    pub const fn spellings(self, spellings: &'static [&'static str]) -> Self {
        Self { spellings, ..self }
    }

    /// Has `trtmend explain` list these names, in Markdown.
    pub const fn known_as(self, names: &'static str) -> Self {
        Self { known_as: Some(names), ..self }
    }

    /// Prefers TensorRT's own layer, where `native` writes one.
    pub const fn native(self, native: Native) -> Self {
        Self { native: Some(native), ..self }
    }

    /// Has the report say this about a fallback whose work grows faster than its data.
    pub const fn cost(self, cost: &'static str) -> Self {
        Self { cost: Some(cost), ..self }
    }
}
