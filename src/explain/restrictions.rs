//! Each restriction's page: what it is, where, how that is known, and its smallest model.

use std::collections::BTreeSet;

use trtmend_ir::graph::first_ir_version;
use trtmend_ir::target::{Support, describe_releases, support_of};

use crate::engine::{Evidence, Example, Harm, Releases, Restriction};
use crate::rules;

/// Each name with its text. Rules share `missing-operator`, which comes once.
pub fn entries() -> impl Iterator<Item = (&'static str, String)> {
    let mut seen = BTreeSet::new();
    rules::restrictions().filter(move |it| seen.insert(it.name)).map(|it| (it.name, page(it)))
}

fn page(restriction: &Restriction) -> String {
    let Restriction { name, harm, evidence, .. } = restriction;
    let (effect, remedy) = match harm {
        Harm::Rejected { cause, remedy } => (format!("The node is rejected: {cause}."), *remedy),
        Harm::Wrong { cause, remedy } => (format!("The engine is wrong: {cause}."), *remedy),
        Harm::Doubtful => (
            "The node may be rejected. That cannot be foreseen, so `check` says nothing."
                .to_owned(),
            "Run `trtmend fix`.",
        ),
    };
    let evidence = match evidence {
        Evidence::Run => "run on TensorRT-RTX 1.7".to_owned(),
        Evidence::Read(source) => format!("read in {source}"),
        Evidence::Reported(report) => format!("reported in {report}"),
    };
    let repairing = rules::all().filter(|rule| rule.repairs.iter().any(|it| it.name == *name));
    let repairing: Vec<_> = repairing.map(|rule| format!("`{}`", rule.about.name)).collect();
    let repairing = if repairing.is_empty() { "no rule".to_owned() } else { repairing.join(", ") };
    format!(
        "## {name}\n\n{effect}\n\n- Releases: {}.\n- Evidence: {evidence}.\n\
         - Repaired by: {repairing}.\n- By hand: {remedy}\n\n```onnx\n{}\n```\n",
        releases(restriction),
        model(restriction),
    )
}

fn releases(Restriction { ops, releases, .. }: &Restriction) -> String {
    let supports = ops.iter().filter_map(|op| {
        let (domain, op) = op.rsplit_once("::").unwrap_or(("", op));
        support_of(domain, op)
    });
    let imported = supports.reduce(Support::or).unwrap_or(Support::ALWAYS);
    match *releases {
        Releases::All => describe_releases(imported, Support::NEVER),
        Releases::Rtx => describe_releases(imported, Support::TENSORRT),
        Releases::Without(feature) => describe_releases(imported, feature.into()),
        Releases::WithoutOperator => {
            "those that `trtmend explain targets` does not give the operator".to_owned()
        }
    }
}

/// The example with the header that makes it a whole model.
fn model(Restriction { ops, example: Example { opset, graph }, .. }: &Restriction) -> String {
    let domains: BTreeSet<_> = ops.iter().filter_map(|op| Some(op.rsplit_once("::")?.0)).collect();
    let used = domains.into_iter().filter(|domain| graph.contains(&format!("{domain}.")));
    let imports: String = used.map(|domain| format!(", \"{domain}\": 1")).collect();
    let ir_version = first_ir_version(*opset);
    format!("<ir_version: {ir_version}, opset_import: [\"\": {opset}{imports}]>{graph}")
}
