//! A patch must account for every attribute of the node that it replaces.
//!
//! An attribute records that it is read or copied, so a rule that uses one need not say so. A rule
//! names only those that it has no use for, with [`Node::ignore`].

use trtmend_contract::FLOAT32_INPUTS;
use trtmend_ir::graph::{Attribute, Node, PLUGIN_NAMESPACE, PLUGIN_VERSION, is_default};

use super::context::Context;
use super::outcome::{NoPatch, declined};

/// What exporters add to any node.
const BOOKKEEPING: &[&str] = &[
    PLUGIN_NAMESPACE,
    PLUGIN_VERSION,
    FLOAT32_INPUTS,
    "inplace",
    "module",
    "name",
    "operator",
    "overload_name",
];

/// Whether the attribute says nothing about the node's results, whichever rule replaces the node.
pub fn is_inert(attribute: &Attribute, node: &Node) -> bool {
    let op = node.standard_op();
    let mode = || node.text("mode").unwrap_or("nearest");
    match (op, attribute.name.as_str()) {
        (_, name) if BOOKKEEPING.contains(&name) => true,
        ("", _) => false,
        // Hints, the precision of inner steps, and settings for training.
        (_, "chunk_size" | "consumed_inputs" | "seed" | "softmax_precision" | "stash_type")
        | ("BatchNormalization" | "Dropout", "is_test" | "momentum" | "ratio")
        // What the weights, the outputs or another attribute say as well.
        | ("Conv" | "ConvInteger" | "ConvTranspose" | "DeformConv" | "QLinearConv", "kernel_shape")
        | ("GRU" | "LSTM" | "RNN", "hidden_size")
        | ("ReverseSequence", "batch_axis")
        | ("Split", "num_outputs")
        // Any order will do.
        | ("TopK", "sorted") => true,
        ("Attention", "qk_matmul_output_mode") => node.output(3).is_none(),
        ("MaxPool", "storage_order") => node.output(1).is_none(),
        ("Resize", "cubic_coeff_a") => mode() != "cubic",
        ("Resize", "nearest_mode") => mode() != "nearest",
        ("Resize", "antialias" | "exclude_outside") if mode() == "nearest" => true,
        ("Resize", "extrapolation_value") => {
            node.text("coordinate_transformation_mode") != Some("tf_crop_and_resize")
        }
        _ => is_default(op, attribute),
    }
}

/// Declines if the rule that has just run passed over an attribute that may change the results.
pub(super) fn accounted_for(node: &Context) -> Result<(), NoPatch> {
    let unread = || node.attributes.iter().find(|it| !it.is_read() && !is_inert(it, node));
    // A rule may rely on the inferred results, and so on the attributes that those follow from.
    if unread().is_some() && !node.standard_op().is_empty() {
        node.b.results_of(node);
    }
    unread().map_or(Ok(()), |attribute| Err(unknown_attribute(&attribute.name)))
}

pub fn unknown_attribute(name: &str) -> NoPatch {
    declined(
        format!("the meaning of its attribute `{name}` is not known"),
        "If the attribute does not affect the result, leave it out of the export.",
    )
}
