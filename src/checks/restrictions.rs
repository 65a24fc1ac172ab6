//! Uses of a supported operator that the target rejects, or builds wrongly.

use trtmend_ir::infer::Site;

use super::{Check, Harm, Problem, Scope};
use crate::rules;

pub static SILENTLY_WRONG: Check = Check {
    name: "silently-wrong",
    blocks: true,
    doc: "The target builds the node without complaint, but the engine does not compute what ONNX defines.",
};

pub static UNSUPPORTED_USE: Check = Check {
    name: "unsupported-use",
    blocks: true,
    doc: "The target has the operator, but not with these attributes, inputs or outputs.",
};

pub fn silently_wrong(site: &Site, scope: &Scope) -> Option<Problem> {
    first(site, scope, |harm| match harm {
        Harm::Wrong { cause, remedy } => Some((cause, remedy)),
        _ => None,
    })
}

pub fn unsupported_use(site: &Site, scope: &Scope) -> Option<Problem> {
    first(site, scope, |harm| match harm {
        Harm::Rejected { cause, remedy } => Some((cause, remedy)),
        _ => None,
    })
}

fn first(
    site: &Site,
    scope: &Scope,
    describe: fn(Harm) -> Option<(&'static str, &'static str)>,
) -> Option<Problem> {
    scope.with_surroundings(|surroundings| {
        rules::faults(&site.op).iter().find_map(|fault| {
            let (cause, remedy) = describe(fault.harm)?;
            fault.is_in(site, surroundings).then(|| Problem::new(cause, remedy))
        })
    })
}
