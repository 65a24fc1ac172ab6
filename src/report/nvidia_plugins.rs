//! The nodes that TensorRT runs with a plugin of NVIDIA's, which its parser does not register.

use std::collections::BTreeSet;

use trtmend_ir::graph::{Model, Node};
use trtmend_ir::target::{Feature, Target};

/// What a program that builds or runs `model` must do for them, if it has any.
pub fn note(model: &Model, target: Target) -> Option<String> {
    let nodes = model.nodes().into_iter().filter(|node| is_nvidia_plugin(node, target));
    let ops: Vec<_> = nodes.map(|node| &*node.op).collect::<BTreeSet<_>>().into_iter().collect();
    (!ops.is_empty()).then(|| {
        format!(
            "NVIDIA's plugins are registered, for {}. trtexec and `trtmend build` do that. Your program \
             must call initLibNvInferPlugins, or trt.init_libnvinfer_plugins in Python, before it \
             parses the model or loads the engine.",
            ops.join(", ")
        )
    })
}

fn is_nvidia_plugin(node: &Node, target: Target) -> bool {
    let is_plugin = match node.standard_op() {
        op @ ("DeformConv" | "RoiAlign") => target.imports("", op),
        "InstanceNormalization" => !target.has(Feature::NativeInstanceNorm),
        "ScatterElements" => node.reduction().is_some(),
        _ => node.op.ends_with("_TRT"),
    };
    is_plugin && !target.is_rtx()
}
