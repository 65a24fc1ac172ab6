use rustc_hash::FxHashSet;
use trtmend_ir::builder::{Builder, Expr};
use trtmend_ir::graph::{Graph, Node, ValueId};
use trtmend_ir::target::Feature;

use super::Branches;
use super::guard::{guarded, may_disagree, may_fail};
use super::varying::{SELECTIONS, reads_any};
use crate::engine::{
    About, Context, Evidence, Example, Grade, Harm, NoPatch, Outcome, Patch, Phase, Releases,
    Restriction, Rule, mine_if, rank_of,
};

pub static RULE: Rule = Rule {
    about: About {
        name: "selection-in-branch",
        grade: Grade::ReliesOnBound,
        why: "TensorRT-RTX cannot build a length that depends on the data inside an If.",
        doc: "\
Both branches run, and the condition picks one's results. torchvision's detectors have such an If
around NonMaxSuppression. A node that the condition may have kept from failing, such as `x[mask][0]` after
`if mask.any()`, stays inside an If of its own.

If dynamic lengths must agree before the selection, the report states that they do so whichever branch
is taken.",
    },
    phase: Phase::Lower,
    repairs: &[IF_HOLDS_SELECTION],
    apply,
};

const IF_HOLDS_SELECTION: Restriction = Restriction {
    name: "if-holds-selection",
    ops: &["If"],
    applies: |cx| selects(cx),
    harm: Harm::Rejected {
        cause: "a length inside it depends on the data",
        remedy: "Select outside the If.",
    },
    releases: Releases::Without(Feature::SelectionInBranch),
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (float[3] x, bool flag) => (int64[1, ?] y)
<int64[1, 1] first = {0}> {
    y = If(flag) <then_branch = t () => (a) { a = NonZero(x) },
                  else_branch = e () => (b) { b = Identity(first) }>
}",
    },
};

const AGREEING: &str = "Lengths that must agree before a selection inside an If also agree when its \
                        branch is not taken.";

fn selects(node: &Node) -> bool {
    let mut found = false;
    node.walk(&mut |node| found |= SELECTIONS.contains(&&*node.op));
    found
}

fn apply(cx: &Context) -> Outcome {
    cx.need_data_dependent_shapes()?;
    let mut flattening = Flattening { b: cx.b, unforeseen: FxHashSet::default(), assumes: false };
    let outputs = flattening.both_branches(cx.node, None)?;
    Ok(Patch::new(outputs, "now runs both branches, and picks one's results")
        .assuming(flattening.assumes.then_some(AGREEING)))
}

struct Flattening<'b> {
    b: &'b Builder<'b>,
    /// What follows from a selection or a guard, and may have lengths that the branch never met.
    unforeseen: FxHashSet<ValueId>,
    assumes: bool,
}

impl<'b> Flattening<'b> {
    /// The results of the If `node`, which itself lies in a branch that `runs` or not.
    fn both_branches(
        &mut self,
        node: &Node,
        runs: Option<Expr<'b>>,
    ) -> Result<Vec<Expr<'b>>, NoPatch> {
        let branches = Branches::of(node, self.b)?;
        let holds = self.b.value(branches.condition.id).item();
        let [then, otherwise] = [(true, holds), (false, !holds)].map(|(side, holds)| {
            self.branch(branches.graph(side), runs.map_or(holds, |runs| runs.and(holds)))
        });
        then.into_iter()
            .zip(otherwise)
            .map(|(then, otherwise)| pick(holds, then, otherwise))
            .collect()
    }

    fn branch(&mut self, graph: &Graph, runs: Expr<'b>) -> Vec<Expr<'b>> {
        let b = self.b;
        b.splice(b.rewritten(graph, |node| self.replacement(node, runs)));
        graph.outputs.iter().map(|&output| b.value(output)).collect()
    }

    fn replacement(&mut self, node: &Node, runs: Expr<'b>) -> Option<Vec<Expr<'b>>> {
        let (inferred, is_unforeseen) = (self.b.inferred(node), reads_any(node, &self.unforeseen));
        let disagrees = may_disagree(&inferred);
        let needs_guard = !selects(node) && (may_fail(&inferred) || is_unforeseen && disagrees);
        let outputs = match node.standard_op() {
            "If" if selects(node) => self.both_branches(node, Some(runs)).ok(),
            _ if needs_guard => guarded(&inferred, runs),
            _ => None,
        };
        self.assumes |= outputs.is_none() && disagrees;
        if is_unforeseen || needs_guard || selects(node) {
            self.unforeseen.extend(node.defined());
        }
        outputs
    }
}

/// One of two tensors of the same rank.
fn pick<'b>(holds: Expr<'b>, then: Expr<'b>, otherwise: Expr<'b>) -> Result<Expr<'b>, NoPatch> {
    let (b, rank) = (holds.builder, rank_of(then)?);
    mine_if(rank == rank_of(otherwise)?)?;
    let length = |axis| match [then.length(axis), otherwise.length(axis)] {
        [one, other] if (one - other).fact().int() == Some(0) => one,
        [one, other] => b.select(holds, one, other),
    };
    let lengths: Vec<_> = (0..rank).map(length).collect();
    let start = b.select(holds, 0, then.ravel().length(0));
    let both = b.concat(&[then.ravel(), otherwise.ravel()]);
    let picked = both.slice(0, start, start + b.volume(&lengths));
    Ok(if rank == 0 { picked.item() } else { picked.shaped(&lengths) })
}
