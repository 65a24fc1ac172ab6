//! Something that a target cannot do. A rule declares those it repairs, and is offered only the
//! nodes that have one, so the rule and the check cannot disagree.

use trtmend_ir::graph::Node;
use trtmend_ir::target::Feature;

use super::context::Context;

pub struct Restriction {
    /// Standard operators by name, and others as `domain::name`. None stands for all standard ones.
    pub ops: &'static [&'static str],
    pub harm: Harm,
    applies: fn(&Context) -> bool,
    lifted_by: Option<Feature>,
}

#[derive(Clone, Copy)]
pub enum Harm {
    /// The target does not have the operator.
    Missing,
    /// It refuses this use of the operator.
    Rejected { cause: &'static str, remedy: &'static str },
    /// It may refuse this, for all that we can tell. `fix` takes care, and `check` says nothing.
    Doubtful,
    /// It builds an engine that computes something else.
    Wrong { cause: &'static str, remedy: &'static str },
}

type Applies = fn(&Context) -> bool;

impl Restriction {
    /// Any in `ops` that the table of targets does not give this one.
    pub const fn missing(ops: &'static [&'static str]) -> Self {
        let applies: Applies = |_| true;
        Self { ops, harm: Harm::Missing, applies, lifted_by: None }
    }

    pub const fn rejected(
        ops: &'static [&'static str],
        applies: Applies,
        cause: &'static str,
        remedy: &'static str,
    ) -> Self {
        Self { ops, harm: Harm::Rejected { cause, remedy }, applies, lifted_by: None }
    }

    pub const fn doubtful(ops: &'static [&'static str], applies: Applies) -> Self {
        Self { ops, harm: Harm::Doubtful, applies, lifted_by: None }
    }

    pub const fn wrong(
        ops: &'static [&'static str],
        applies: Applies,
        cause: &'static str,
        remedy: &'static str,
    ) -> Self {
        Self { ops, harm: Harm::Wrong { cause, remedy }, applies, lifted_by: None }
    }

    /// The same, in all targets but those that have `feature`.
    pub const fn unless(self, feature: Feature) -> Self {
        Self { lifted_by: Some(feature), ..self }
    }

    /// Whether the target has this restriction, and the node runs into it.
    pub fn is_in(&self, cx: &Context) -> bool {
        let target = cx.options.target;
        let is_lifted = || match self.harm {
            Harm::Missing => target.imports(&cx.domain, &cx.op),
            _ => self.lifted_by.is_some_and(|feature| target.has(feature)),
        };
        self.names(cx) && !is_lifted() && (self.applies)(cx)
    }

    /// Whether the node runs into it in the releases that have it.
    pub(super) fn describes(&self, cx: &Context) -> bool {
        self.names(cx) && (self.applies)(cx)
    }

    fn names(&self, node: &Node) -> bool {
        let is_named = |name: &&str| match name.strip_suffix(&*node.op) {
            Some("") => node.domain.is_empty(),
            Some(prefix) => prefix.strip_suffix("::") == Some(&node.domain),
            None => false,
        };
        self.ops.iter().any(is_named) || self.ops.is_empty() && node.domain.is_empty()
    }
}
