//! Whether the target has a node's operator at all.

use trtmend_ir::graph::{PLUGIN_NAMESPACE, PLUGIN_VERSION};
use trtmend_ir::infer::{Site, check_contract, operator_of};
use trtmend_ir::target::{Feature, is_standard_operator, support_of};
use trtmend_ops::{Interface, NAMESPACE};

use super::likely_mapping::likely_mapping;
use super::{Check, Problem, Scope};
use crate::operators::plugin_version;
use crate::rules::is_outdated;

pub static UNSUPPORTED_OPERATOR: Check = Check {
    name: "unsupported-operator",
    blocks: true,
    doc: "A standard operator that the target's parser does not import.",
};

pub fn unsupported(site: &Site, scope: &Scope) -> Option<Problem> {
    let target = scope.options.target;
    let support = support_of(&site.domain, &site.op).filter(|&support| !target.has(support))?;
    let remedy = match support.first_target(target) {
        Some(first) => format!("Build with {first} or later, or compute it with other operators."),
        None => "Compute it with other operators, or outside the engine.".to_owned(),
    };
    Some(Problem::new(format!("{target} does not support {}", site.qualified_op()), remedy))
}

pub static UNKNOWN_OPERATOR: Check = Check {
    name: "unknown-operator",
    blocks: true,
    doc: "\
A custom operator. TensorRT reports \"Plugin not found\" or \"No importer registered for op\". If the
node is named like a standard operator, the parser ignores its domain and builds that one instead.",
};

pub fn unknown(site: &Site, scope: &Scope) -> Option<Problem> {
    if support_of(&site.domain, &site.op).is_some() || operator_of(site).is_some() {
        return None;
    }
    let op = site.qualified_op();
    let cause = match is_standard_operator(&site.op) {
        true => {
            format!("TensorRT ignores the domain, and would take {op} for the standard {}", site.op)
        }
        false => format!("{} does not know {op}", scope.options.target),
    };
    let mapping = match likely_mapping(site) {
        Some(mapping) => {
            format!("If `trtmend explain operators` confirms it, pass `--map {mapping}`")
        }
        None => format!("If `trtmend explain operators` lists it, pass `--map {op}=NAME`"),
    };
    let remedy = format!(
        "{mapping}. Otherwise export it as standard operators, or give it a `{PLUGIN_VERSION}` \
         attribute and load a plugin of your own."
    );
    Some(Problem::new(cause, remedy))
}

pub static OTHER_PLUGIN: Check = Check {
    name: "other-plugin",
    blocks: false,
    doc: "\
A node meant for a plugin that is not trtmend's: it has a `plugin_version` or `plugin_namespace`
attribute, or NVIDIA's `_TRT` suffix. trtmend passes it on, and cannot tell whether it will build.",
};

pub fn other_plugin(site: &Site, scope: &Scope) -> Option<Problem> {
    let is_plugin =
        (site.names_a_plugin() || site.op.ends_with("_TRT")) && !is_standard_operator(&site.op);
    (is_plugin && operator_of(site).is_none() && scope.options.target.has(Feature::Plugins)).then(
        || {
            Problem::new(
                format!("it is meant for a plugin named {}", site.op),
                "Load that plugin's library as well.",
            )
        },
    )
}

pub static UNUSABLE_PLUGIN_NODE: Check = Check {
    name: "unusable-plugin-node",
    blocks: true,
    doc: "A node in the `trtmend` domain that breaks its operator's contract, or that the target cannot import as it is written.",
};

pub fn unusable_plugin_node(site: &Site, scope: &Scope) -> Option<Problem> {
    let (operator, target) = (operator_of(site)?, scope.options.target);
    if let Err(cause) = check_contract(operator, site) {
        let remedy = format!("Export it as `trtmend explain {}` describes.", operator.name);
        return Some(Problem::new(cause, remedy));
    }
    let versions = [Interface::V2.plugin_version(), plugin_version(target)];
    let finds_plugin = target.has(Feature::Plugins)
        && site.text(PLUGIN_NAMESPACE) == Some(NAMESPACE)
        && site.text(PLUGIN_VERSION).is_none_or(|version| versions.contains(&version));
    let finds_function = target.has(Feature::Functions) && scope.fallbacks.contains(&site.op);
    (!finds_plugin && !finds_function).then(|| {
        Problem::new(
            format!("{target} would find no plugin or function for it"),
            "Fix the model for this target.",
        )
    })
}

pub static MIXED_OPSETS: Check = Check {
    name: "mixed-opsets",
    blocks: true,
    doc: "A node that is written for an older opset than the rest of the model, and means something else in the newer one.",
};

pub fn mixed_opsets(site: &Site, scope: &Scope) -> Option<Problem> {
    let opset = scope.model.opset();
    is_outdated(site, opset).then(|| {
        let cause =
            format!("it is written for opset {}, but the model needs opset {opset}", site.opset);
        Problem::new(cause, format!("Export the model at opset {opset}."))
    })
}
