//! Keeps each node's meaning when the model's opset is raised.

mod resize;
mod revisions;

use revisions::{REVISIONS, Revision};
use trtmend_ir::infer::{InferredNode, OLDEST_OPSET};

use crate::engine::NoPatch::NotMine;
use crate::engine::{About, Context, Grade, NoPatch, Outcome, Phase, Rule, declined, mine_if};

pub static RULE: Rule = Rule {
    about: About {
        name: "outdated-node",
        grade: Grade::Exact,
        why: "Another change needs a newer opset, in which this node would mean something else.",
        doc: "\
The opset is raised only as far as a change needs: to 11 for an operator in standard nodes, to 14 for
a Reshape to a length that may be 0, to 15 for a plugin's function, and to 16 for GridSample. Nodes whose
definition changed on the way are written in the new form: attributes that became inputs, Softmax's flattening, Upsample and Resize, Scatter,
and RoiAlign's coordinates.

What has no newer form is declined: opsets before 7, Scan at opset 8, BatchNormalization that trains
or is not spatial, and operators that ONNX has dropped.",
    },
    phase: Phase::Complete,
    repairs: &[],
    apply,
};

/// Whether the node would lose its meaning if it were written at `opset` as it is.
pub fn is_outdated(node: &InferredNode, opset: i64) -> bool {
    is_ancient(node, opset) || first_revision(node, opset).is_some()
}

fn is_ancient(node: &InferredNode, opset: i64) -> bool {
    node.domain.is_empty() && node.opset < OLDEST_OPSET.min(opset) && node.op != "Constant"
}

fn first_revision(node: &InferredNode, opset: i64) -> Option<&'static Revision> {
    let passed = REVISIONS.iter().filter(|it| node.opset < it.opset && it.opset <= opset);
    passed.filter(|it| it.ops.contains(&node.standard_op())).find(|it| (it.affects)(node))
}

fn apply(cx: &Context) -> Outcome {
    let b = cx.b;
    mine_if(cx.opset < b.opset())?;
    if is_ancient(cx, b.opset()) {
        return Err(no_newer_form());
    }
    let revision = first_revision(cx, b.opset()).ok_or(NotMine)?;
    (revision.adapt)(&Step { cx, opset: revision.opset })
}

/// The rewriting of one node for the opset that changed it.
struct Step<'a> {
    cx: &'a Context<'a>,
    opset: i64,
}

fn no_newer_form() -> NoPatch {
    declined("the newer opset cannot express it", "Export the model at opset 16 or later.")
}
