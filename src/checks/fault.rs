//! Something that a target cannot do. A rule declares those it repairs, and is offered only the
//! nodes that have one, so the rule and the check cannot disagree.

use trtmend_ir::graph::{Node, ValueId};
use trtmend_ir::infer::{Facts, Site};
use trtmend_ir::target::Feature;

use super::Lineage;
use crate::Options;

pub struct Fault {
    /// Standard operators by name, and others as `domain::name`.
    pub ops: &'static [&'static str],
    pub harm: Harm,
    applies: fn(&Site, &Surroundings) -> bool,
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

/// What a fault may depend on beyond its node.
pub struct Surroundings<'a> {
    pub options: &'a Options,
    /// The model's opset.
    pub opset: i64,
    pub facts: &'a Facts,
    /// The model's interface.
    pub inputs: &'a [ValueId],
    pub outputs: &'a [ValueId],
    /// The node that computes a value from before this node.
    pub producer: &'a dyn Fn(ValueId) -> Option<&'a Node>,
    pub lineage: &'a Lineage,
}

type Applies = fn(&Site, &Surroundings) -> bool;

impl Fault {
    /// Any in `ops` that the table of targets does not give this one.
    pub const fn missing(ops: &'static [&'static str]) -> Self {
        let applies: Applies = |site, it| !it.options.target.imports(&site.domain, &site.op);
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

    /// Whether the node has this fault. An empty `ops` stands for every standard operator.
    pub fn is_in(&self, site: &Site, surroundings: &Surroundings) -> bool {
        let is_named = |name: &&str| match name.strip_suffix(&*site.op) {
            Some("") => site.domain.is_empty(),
            Some(prefix) => prefix.strip_suffix("::") == Some(&site.domain),
            None => false,
        };
        (self.ops.iter().any(is_named) || self.ops.is_empty() && site.domain.is_empty())
            && !self.lifted_by.is_some_and(|feature| surroundings.options.target.has(feature))
            && (self.applies)(site, surroundings)
    }
}
