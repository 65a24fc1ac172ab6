//! A file that does not say which version of the standard operators it uses.

use trtmend_ir::graph::Model;
use trtmend_ir::infer::{Facts, InferredNode};

use crate::engine::{Check, Finding, Judge};
use crate::options::Options;

pub static MISSING_OPSET: Check = Check {
    name: "missing-opset",
    blocks: true,
    doc: "The file does not say which version of the standard operators it uses.",
    judge: Judge::AsRead(missing_opset),
};

fn missing_opset(model: &Model, _: &Options) -> Vec<Finding> {
    let missing = |_| Finding::new("the file imports no standard opset", "Add an `opset_import`.");
    model.possible_opsets.iter().map(missing).collect()
}

pub static AMBIGUOUS_OPSET: Check = Check {
    name: "ambiguous-opset",
    blocks: true,
    doc: "\
The file names no opset, and a node's meaning differs between those that the forms of its nodes
allow. No rule is applied, and `fix` writes the model as it came.",
    judge: Judge::Premise(ambiguous_opset),
};

fn ambiguous_opset(model: &Model, _: &Options) -> Vec<Finding> {
    let Some(possible) = &model.possible_opsets else { return Vec::new() };
    let mut facts = Facts::default();
    facts.declare_inputs(&model.graph, &model.values, |_, _| (0, i64::MAX));
    facts.infer_graph(&model.graph, &model.values);
    let mut nodes = Vec::new();
    let functions = model.functions.iter().filter(|it| !it.opsets.contains_key(""));
    for graph in [&model.graph].into_iter().chain(functions.map(|it| &it.body)) {
        graph.walk(&mut |node| nodes.push(node));
    }
    let judge = |node| {
        let (since, before, after) = change_of_meaning(&InferredNode::new(node, &facts))?;
        let last = since - 1;
        (possible.contains(&last) && possible.contains(&since)).then(|| {
            Finding::new(
                format!(
                    "the file names no opset, and the node {before} up to opset {last}, but {after} from {since}"
                ),
                format!(
                    "Give the model its opset in Python: `model.opset_import.add(version={last})` \
                     for the first meaning, or `model.opset_import.add(version={since})` for the second."
                ),
            )
            .at(node, &model.values)
        })
    };
    nodes.into_iter().find_map(judge).into_iter().collect()
}

/// The opset from which the node, as it is written, gives other results, and what it does before
/// and after.
fn change_of_meaning(node: &InferredNode) -> Option<(i64, &'static str, &'static str)> {
    let lacks = |name| node.attribute(name).is_none();
    match node.standard_op() {
        "Hardmax" | "LogSoftmax" | "Softmax" => {
            // The default was 1, and is the last.
            let is_last = node.int("axis") == Some(-1)
                || node.axis(1).is_some_and(|it| Some(it + 1) == node.rank(0));
            (!is_last).then_some((
                13,
                "takes all axes from its `axis` on together",
                "takes one axis",
            ))
        }
        "RoiAlign" if lacks("coordinate_transformation_mode") => {
            Some((16, "takes its regions as they are", "shifts them by half a pixel"))
        }
        "DFT" if lacks("axis") && node.input(2).is_none() && node.rank(0) != Some(3) => {
            Some((20, "transforms axis 1", "transforms the last axis of the signal"))
        }
        "GroupNormalization" => {
            Some((21, "has weights for each group", "has them for each channel"))
        }
        _ => None,
    }
}
