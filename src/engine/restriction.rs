//! Something that some releases cannot do. A rule lists those it repairs, and is offered only the
//! nodes that run into one, so the rule and the check cannot disagree.

use trtmend_ir::graph::Node;
use trtmend_ir::target::{Feature, Target};

use super::context::Context;

pub struct Restriction {
    /// A name for `trtmend explain`. No rule or check may have it.
    pub name: &'static str,
    /// Standard operators by name, and others as `domain::name`. None stands for all standard ones.
    pub ops: &'static [&'static str],
    /// Whether a node of one of those operators runs into it.
    pub applies: fn(&Context) -> bool,
    pub harm: Harm,
    pub releases: Releases,
    pub evidence: Evidence,
    /// A smallest model that runs into it. The manual shows it, and the tests fix and build it.
    pub example: Example,
}

#[derive(Clone, Copy)]
pub enum Harm {
    /// The release refuses this use of the operator.
    Rejected { cause: &'static str, remedy: &'static str },
    /// It may refuse this, for all that we can tell. `fix` takes care, and `check` warns.
    Doubtful,
    /// It builds an engine that computes something else.
    Wrong { cause: &'static str, remedy: &'static str },
}

#[derive(Clone, Copy)]
pub enum Releases {
    All,
    /// An internal error of TensorRT-RTX, which nothing shows TensorRT to have.
    Rtx,
    /// Those that the table of targets does not give this feature.
    Without(Feature),
    /// Those that the table of targets does not give the node's operator.
    WithoutOperator,
}

/// How a restriction is known.
#[derive(Clone, Copy)]
pub enum Evidence {
    /// The real TensorRT-RTX rejects the example, or gives it a wrong shape. The tests show that.
    Run,
    /// From this source code or documentation.
    Read(&'static str),
    /// From this public report.
    Reported(&'static str),
}

pub struct Example {
    pub opset: i64,
    /// In ONNX's text syntax.
    pub graph: &'static str,
}

impl Restriction {
    /// The one restriction that many rules share, each for the operators that it can write out.
    pub const fn missing(ops: &'static [&'static str]) -> Self {
        Self {
            name: "missing-operator",
            ops,
            applies: |_| true,
            harm: Harm::Rejected {
                cause: "the target does not have the operator",
                remedy: "Compute it with other operators, or outside the engine.",
            },
            releases: Releases::WithoutOperator,
            evidence: Evidence::Run,
            example: Example {
                opset: 17,
                graph: r"
g (float[2, 2] x) => (float y) {
    y = Det(x)
}",
            },
        }
    }

    /// Whether the target has this restriction, and the node runs into it.
    pub fn is_in(&self, cx: &Context) -> bool {
        let is_lifted = || match self.releases {
            Releases::All => false,
            Releases::Rtx => !cx.options.target.is_rtx(),
            Releases::Without(feature) => cx.options.target.has(feature),
            Releases::WithoutOperator => cx.options.target.imports(&cx.domain, &cx.op),
        };
        self.names(cx) && !is_lifted() && (self.applies)(cx)
    }

    /// Whether the node runs into it in the releases that have it.
    pub fn describes(&self, cx: &Context) -> bool {
        // A formula for an operator that all have need cover only the forms that some lack.
        let is_void = matches!(self.releases, Releases::WithoutOperator)
            && Target::OLDEST.imports(&cx.domain, &cx.op);
        self.names(cx) && !is_void && (self.applies)(cx)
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
