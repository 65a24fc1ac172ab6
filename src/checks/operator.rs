//! Whether the target has a node's operator at all.

use trtmend_contract::Interface;
use trtmend_ir::graph::{PLUGIN_NAMESPACE, PLUGIN_VERSION};
use trtmend_ir::infer::check_contract;
use trtmend_ir::target::{Feature, is_standard_operator, support_of};
use trtmend_sdk::plugin_version;

use super::likely_mapping::likely_mapping;
use crate::engine::provider::is_for_a_plugin;
use crate::engine::{Check, Context, Finding, Judge};
use crate::rules::is_outdated;

pub static UNSUPPORTED_OPERATOR: Check = Check {
    name: "unsupported-operator",
    blocks: true,
    doc: "A standard operator that the target's parser does not import.",
    judge: Judge::Node(unsupported),
};

fn unsupported(cx: &Context) -> Option<Finding> {
    let target = cx.options.target;
    let support = support_of(&cx.domain, &cx.op).filter(|&support| !target.has(support))?;
    let remedy = match support.first_target(target) {
        Some(first) => format!("Build with {first} or later, or compute it with other operators."),
        None => "Compute it with other operators, or outside the engine.".to_owned(),
    };
    Some(
        Finding::new(format!("{target} does not support {}", cx.qualified_op()), remedy)
            .rejection(),
    )
}

pub static UNKNOWN_OPERATOR: Check = Check {
    name: "unknown-operator",
    blocks: true,
    doc: "\
A custom operator. TensorRT reports \"Plugin not found\" or \"No importer registered for op\". If the
node is named like a standard operator, the parser ignores its domain and builds that one instead.",
    judge: Judge::Node(unknown),
};

fn unknown(cx: &Context) -> Option<Finding> {
    if support_of(&cx.domain, &cx.op).is_some() || cx.options.catalog.operator_of(cx).is_some() {
        return None;
    }
    let op = cx.qualified_op();
    let cause = match is_standard_operator(&cx.op) {
        true => {
            format!("TensorRT ignores the domain, and would take {op} for the standard {}", cx.op)
        }
        false => format!("{} does not know {op}", cx.options.target),
    };
    let mapping = match likely_mapping(cx, &cx.options.catalog) {
        Some(mapping) => {
            format!("If `trtmend explain operators` confirms it, pass `--map {mapping}`")
        }
        None => format!("If `trtmend explain operators` lists it, pass `--map {op}=NAME`"),
    };
    let remedy = format!(
        "{mapping}. Otherwise export it as standard operators, or give it a `{PLUGIN_VERSION}` \
         attribute and load a plugin of your own."
    );
    let finding = Finding::new(cause, remedy);
    Some(if is_standard_operator(&cx.op) { finding } else { finding.rejection() })
}

pub static OTHER_PLUGIN: Check = Check {
    name: "other-plugin",
    blocks: false,
    doc: "\
A node meant for a plugin that is not trtmend's: it has a `plugin_version` or `plugin_namespace`
attribute, or NVIDIA's `_TRT` suffix. trtmend passes it on, and cannot tell whether it will build.",
    judge: Judge::Node(other_plugin),
};

fn other_plugin(cx: &Context) -> Option<Finding> {
    (is_for_a_plugin(cx)
        && cx.options.catalog.operator_of(cx).is_none()
        && cx.options.target.has(Feature::Plugins))
    .then(|| {
        Finding::new(
            format!("it is meant for a plugin named {}", cx.op),
            "Load that plugin's library as well.",
        )
    })
}

pub static UNUSABLE_PLUGIN_NODE: Check = Check {
    name: "unusable-plugin-node",
    blocks: true,
    doc: "A node in the `trtmend` domain that breaks its operator's contract, or that the target cannot import as it is written.",
    judge: Judge::Node(unusable_plugin_node),
};

fn unusable_plugin_node(cx: &Context) -> Option<Finding> {
    let (operator, target) = (&cx.options.catalog.operator_of(cx)?.contract, cx.options.target);
    if let Err(cause) = check_contract(operator, cx) {
        let remedy = format!("Export it as `trtmend explain {}` describes.", operator.name);
        return Some(Finding::new(cause, remedy));
    }
    let versions = [Interface::V2.plugin_version(), plugin_version(target)];
    let finds_plugin = target.has(Feature::Plugins)
        && cx.text(PLUGIN_NAMESPACE) == Some(operator.namespace)
        && cx.text(PLUGIN_VERSION).is_none_or(|version| versions.contains(&version));
    let finds_function = target.has(Feature::Functions) && cx.fallbacks.contains(&cx.op);
    (!finds_plugin && !finds_function).then(|| {
        Finding::new(
            format!("{target} would find no plugin or function for it"),
            "Fix the model for this target.",
        )
    })
}

pub static MIXED_OPSETS: Check = Check {
    name: "mixed-opsets",
    blocks: true,
    doc: "A node that is written for an older opset than the rest of the model, and means something else in the newer one.",
    judge: Judge::Node(mixed_opsets),
};

fn mixed_opsets(cx: &Context) -> Option<Finding> {
    let opset = cx.b.opset();
    is_outdated(cx, opset).then(|| {
        let cause =
            format!("it is written for opset {}, but the model needs opset {opset}", cx.opset);
        Finding::new(cause, format!("Export the model at opset {opset}."))
    })
}
