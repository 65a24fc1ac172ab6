//! The form in which ONNX Runtime's TensorRT provider takes plugin nodes.
//!
//! Rules and checks know an operator by its own domain, so a run moves the nodes back there first,
//! and they get the provider's domain only as the file is written.

use trtmend_ir::graph::{Declaration, Graph, Model, Node, PLUGIN_NAMESPACE};
use trtmend_ir::infer::Facts;
use trtmend_ir::target::is_standard_operator;

use super::journal::Journal;
use super::rule::{About, Grade};
use crate::options::{Options, Plugins};

pub const DOMAIN: &str = "trt.plugins";

pub static PROVIDER_DOMAIN: About = About {
    name: "provider-domain",
    grade: Grade::Exact,
    why: "ONNX Runtime's TensorRT provider knows plugins only in the domain `trt.plugins`.",
    doc: "\
With `--plugins onnxruntime`, every plugin node moves to that domain, and the graph declares the types of its results, which
the provider cannot infer. With any other `--plugins`, trtmend's nodes move back. [The recipe](../onnxruntime.md) shows how to load the file.",
};

/// Whether the node is meant for a plugin, by its attributes or by NVIDIA's suffix.
pub fn is_for_a_plugin(node: &Node) -> bool {
    (node.names_a_plugin() || node.op.ends_with("_TRT")) && !is_standard_operator(&node.op)
}

fn is_misplaced(node: &Node, options: &Options) -> bool {
    node.domain != DOMAIN && (options.catalog.operator_of(node).is_some() || is_for_a_plugin(node))
}

/// The plugin nodes that the provider would not know as they are written, if the model is for it.
pub fn misplaced<'a>(model: &'a Model, options: &Options) -> Vec<&'a Node> {
    if options.plugins != Plugins::OnnxRuntime {
        return Vec::new();
    }
    model.nodes().into_iter().filter(|node| is_misplaced(node, options)).collect()
}

/// Gives the known operators their own domains again, and says whether there were any.
pub(super) fn restore_plugins(model: &mut Model, options: &Options) -> bool {
    let mut has_moved = false;
    model.graph.walk_mut(&mut |node| {
        if node.domain == DOMAIN
            && let Some(namespace) = node.text(PLUGIN_NAMESPACE)
            && let Some(operator) = options.catalog.find_in(namespace, &node.op)
        {
            operator.contract.namespace.clone_into(&mut node.domain);
            has_moved = true;
        }
    });
    if has_moved && !model.uses_domain(DOMAIN) {
        model.opsets.remove(DOMAIN);
    }
    has_moved
}

/// Notes in which domain the plugin nodes will be, unless they `were_there` before the run.
pub(super) fn note(model: &Model, options: &Options, were_there: bool, journal: &mut Journal) {
    let will_be = !misplaced(model, options).is_empty();
    if will_be != were_there {
        let direction = if will_be { "to" } else { "out of" };
        journal.note(&PROVIDER_DOMAIN, format!("the plugin nodes were moved {direction} {DOMAIN}"));
    }
    if will_be {
        journal
            .assume("The provider's option trt_extra_plugin_lib_paths names each plugin library.");
    }
}

/// The last change to a model before it is written.
pub fn move_plugins(model: &mut Model, options: &Options) {
    let left: Vec<_> =
        misplaced(model, options).into_iter().map(|node| node.domain.clone()).collect();
    if left.is_empty() {
        return;
    }
    let mut facts = Facts::new(options.catalog.contracts());
    facts.declare_inputs(&model.graph, &model.values, |_, _| (0, i64::MAX));
    facts.infer_graph(&model.graph, &model.values);
    move_within(&mut model.graph, &facts, options);
    model.opsets.insert(DOMAIN.to_owned(), 1);
    let used: Vec<_> = model.nodes().into_iter().map(|node| node.domain.clone()).collect();
    model.opsets.retain(|it, _| it.is_empty() || used.contains(it) || !left.contains(it));
}

fn move_within(graph: &mut Graph, facts: &Facts, options: &Options) {
    for node in &mut graph.nodes {
        node.subgraphs_mut().for_each(|it| move_within(it, facts, options));
        if !is_misplaced(node, options) {
            continue;
        }
        DOMAIN.clone_into(&mut node.domain);
        for value in node.defined() {
            let fact = facts.get(value);
            let shape = fact.shape.as_ref().map(|it| it.iter().map(|dim| dim.known()).collect());
            let declared = Declaration { element: fact.element, shape };
            graph.extras.declare(value, declared);
        }
    }
}
