//! The table of all foreign nodes that some rule or operator knows.

use std::collections::{BTreeMap, BTreeSet};

use trtmend_ir::target::is_standard_operator;

use crate::catalog::Catalog;
use crate::rules;

pub fn describe(catalog: &Catalog) -> String {
    let repaired = rules::all()
        .flat_map(|rule| rule.repairs.iter().flat_map(|it| it.ops).map(move |&op| (op, rule)));
    let named =
        rules::by_name().flat_map(|(rule, names)| names.iter().map(move |&name| (name, rule)));
    let by_rules = repaired.filter(|it| !is_standard_operator(it.0)).chain(named);
    let by_rules =
        by_rules.map(|(name, rule)| (name, format!("[`{0}`](rules.md#{0})", rule.about.name)));
    let by_spellings = catalog.operators().flat_map(|operator| {
        let name = operator.contract.name;
        let link = format!("[`{name}`](operators.md#{})", name.to_lowercase());
        operator
            .spellings
            .iter()
            .map(move |it| (it.split_once('=').map_or(*it, |it| it.0), link.clone()))
    });

    let mut rows = BTreeMap::<_, BTreeSet<_>>::new();
    for (qualified, link) in by_rules.chain(by_spellings) {
        for name in qualified.rsplit_once("::").map_or(qualified, |it| it.1).split('|') {
            rows.entry((name.to_lowercase(), name)).or_default().insert(link.clone());
        }
    }
    let lines = rows
        .into_iter()
        .map(|((_, name), links)| format!("| `{name}` | {} |\n", Vec::from_iter(links).join(", ")));
    format!(
        "# Foreign nodes\n\nThese nodes are not standard ONNX, but trtmend knows them. Each link says in which domains, \
         and what the node becomes.\n\n| Node | Rule or operator |\n|---|---|\n{}",
        lines.collect::<String>()
    )
}
