use trtmend_ir::builder::Expr;
use trtmend_ir::target::Feature;

use super::Branches;
use crate::engine::{
    About, Context, Evidence, Example, Grade, Harm, Outcome, Patch, Phase, Releases, Restriction,
    Rule, mine_if, rank_of,
};

pub static RULE: Rule = Rule {
    about: About {
        name: "selection-in-branch",
        grade: Grade::ReliesOnBound,
        why: "TensorRT-RTX cannot build a length that depends on the data inside an If.",
        doc: "\
Both branches run, and the condition picks one's results. torchvision's detectors have such an If
around NonMaxSuppression. The report states that neither branch may fail where it used not to run.",
    },
    phase: Phase::Lower,
    repairs: &[IF_HOLDS_SELECTION],
    apply,
};

const IF_HOLDS_SELECTION: Restriction = Restriction {
    name: "if-holds-selection",
    ops: &["If"],
    applies: |cx| {
        let mut selects = false;
        cx.walk(&mut |node| {
            selects |= matches!(&*node.op, "Compress" | "NonMaxSuppression" | "NonZero" | "Unique")
        });
        selects
    },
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

const HARMLESS: &str = "Both branches of an If around a selection can run on any input.";

fn apply<'b>(cx: &Context<'b>) -> Outcome {
    let b = cx.b;
    cx.need_data_dependent_shapes()?;
    let branches = Branches::of(cx.node, b)?;
    let holds = branches.condition.item();
    let pick = |(then, otherwise): (Expr<'b>, Expr<'b>)| {
        let rank = rank_of(then)?;
        mine_if(rank == rank_of(otherwise)?)?;
        let length = |axis| match [then.length(axis), otherwise.length(axis)] {
            [one, other] if (one - other).fact().int() == Some(0) => one,
            [one, other] => b.select(holds, one, other),
        };
        let lengths: Vec<_> = (0..rank).map(length).collect();
        let start = b.select(holds, 0, then.ravel().length(0));
        let picked = b.concat(&[then.ravel(), otherwise.ravel()]).slice(
            0,
            start,
            start + b.volume(&lengths),
        );
        b.require_opset(14);
        Ok(if rank == 0 { picked.item() } else { picked.shaped(&lengths) })
    };
    let pairs = branches.taken(true).into_iter().zip(branches.taken(false));
    let outputs = pairs.map(pick).collect::<Result<Vec<_>, _>>()?;
    Ok(Patch::new(outputs, "now runs both branches, and picks one's results")
        .assuming(Some(HARMLESS)))
}
