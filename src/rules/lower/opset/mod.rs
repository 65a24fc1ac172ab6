//! Keeps each node's meaning when the model's opset is raised.

mod resize;
mod revisions;

use revisions::{REVISIONS, Revision};
use trtmend_ir::builder::Builder;
use trtmend_ir::infer::{OLDEST_OPSET, Site};

use crate::report::Grade;
use crate::rules::NoPatch::NotMine;
use crate::rules::{About, Context, NoPatch, Outcome, Rule, declined, mine_if};

pub static RULE: Rule = Rule {
    about: About {
        name: "outdated-node",
        grade: Grade::Exact,
        why: "Another change needs a newer opset, in which this node would mean something else.",
        doc: "\
The opset is raised only as far as a change needs: to 11 for an operator in standard nodes, to 15 for
a plugin's function, and to 16 for GridSample. Nodes whose definition changed on the way are written
in the new form: attributes that became inputs, Softmax's flattening, Upsample and Resize, Scatter,
and RoiAlign's coordinates.

What has no newer form is declined: opsets before 7, Scan at opset 8, BatchNormalization that trains
or is not spatial, and operators that ONNX has dropped.",
    },
    repairs: &[],
    apply,
};

/// Whether the node would lose its meaning if it were written at `opset` as it is.
pub fn is_outdated(site: &Site, opset: i64) -> bool {
    is_ancient(site, opset) || first_revision(site, opset).is_some()
}

fn is_ancient(site: &Site, opset: i64) -> bool {
    site.domain.is_empty() && site.opset < OLDEST_OPSET.min(opset) && site.op != "Constant"
}

fn first_revision(site: &Site, opset: i64) -> Option<&'static Revision> {
    let passed = REVISIONS.iter().filter(|it| site.opset < it.opset && it.opset <= opset);
    passed.filter(|it| it.ops.contains(&site.standard_op())).find(|it| (it.affects)(site))
}

fn apply(site: &Site, b: &Builder, context: &Context) -> Outcome {
    mine_if(site.opset < b.opset())?;
    if is_ancient(site, b.opset()) {
        return Err(no_newer_form());
    }
    let revision = first_revision(site, b.opset()).ok_or(NotMine)?;
    (revision.adapt)(&Step { site, b, context, opset: revision.opset })
}

/// The rewriting of one node for the opset that changed it.
struct Step<'a> {
    site: &'a Site<'a>,
    b: &'a Builder<'a>,
    context: &'a Context<'a>,
    opset: i64,
}

fn no_newer_form() -> NoPatch {
    declined("the newer opset cannot express it", "Export the model at opset 16 or later.")
}
