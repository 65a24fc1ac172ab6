//! The same node on tensors of another rank or shape.

use trtmend_ir::builder::Expr;
use trtmend_ir::graph::Node;
use trtmend_ir::infer::{Dim, REDUCTIONS, is_elementwise, reduced_axes};
use trtmend_ir::target::MOST_AXES;

use super::{between, same, spelling};
use crate::engine::NoPatch::NotMine;
use crate::engine::{
    Context, Evidence, Example, Harm, Outcome, Patch, Releases, Restriction, mine_if,
};
use crate::rules::lower::spatial::{POOLS, resized_as_image};

spelling! {
    BATCH_AXIS, "no-batch-axis", Exact, with_batch_axis,
    "PyTorch pools and convolves a tensor that has no batch axis, but ONNX and TensorRT do not.",
    "The input gets a batch axis of length 1, which the result loses again. SuperPoint pools its scores
without one.",
    repairs: [LAYER_WITHOUT_BATCH]
}

spelling! {
    IMAGE_AXES, "fewer-than-four-axes", Exact, as_image,
    "The builder fails on this layer unless it works on images.",
    "A 1-D convolution or pooling becomes a 2-D one over a single row. A Resize gets axes of
length 1, until it has four."
}

spelling! {
    LEADING_AXIS, "this-rank", Exact, with_leading_axis,
    "The builder fails on this node at its present rank.",
    "An elementwise operator, a MatMul, or an operator that works along some axes gets one more axis of
length 1 in front, which its results lose again."
}

spelling! {
    BROADCAST, "implicit-broadcast", Exact, expanded,
    "The builder fails where this node broadcasts an input.",
    "The inputs of an elementwise operator are expanded to the result's shape, and those of a MatMul to
its batch axes."
}

const CONVOLUTIONS: &[&str] = &["Conv", "ConvTranspose"];

const LAYER_WITHOUT_BATCH: Restriction = Restriction {
    name: "layer-without-batch-axis",
    ops: &["AveragePool", "Conv", "ConvTranspose", "LpPool", "MaxPool"],
    applies: lacks_batch_axis,
    harm: Harm::Rejected {
        cause: "its input has no batch axis",
        remedy: "Unsqueeze the input first.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (float[1, 2, 4] x) => (float[1, 1, 3] y) {
    y = MaxPool <kernel_shape = [2, 2]> (x)
}",
    },
};

/// The rank that a pooling's or a convolution's kernel calls for.
fn rank_by_kernel(cx: &Context) -> Option<usize> {
    match cx.standard_op() {
        op if POOLS.contains(&op) => Some(cx.ints("kernel_shape")?.len() + 2),
        op if CONVOLUTIONS.contains(&op) => cx.rank(1),
        _ => None,
    }
}

fn lacks_batch_axis(cx: &Context) -> bool {
    rank_by_kernel(cx).zip(cx.rank(0)).is_some_and(|(needed, rank)| rank + 1 == needed)
}

fn with_batch_axis(cx: &Context) -> Outcome {
    mine_if(lacks_batch_axis(cx))?;
    let batched = |position, it| if position == 0 { Expr::unsqueeze(it, &[0]) } else { it };
    Ok(between(cx, batched, |_| {}, |_, it| it.squeeze(&[0]), "got a batch axis"))
}

fn as_image(cx: &Context) -> Outcome {
    if cx.standard_op() == "Resize" {
        return resized_as_image(cx);
    }
    mine_if(rank_by_kernel(cx) == Some(3) && cx.rank(0) == Some(3))?;
    let with_row = |position, it| if position < 2 { Expr::unsqueeze(it, &[2]) } else { it };
    let add_row = |node: &mut Node| {
        let lists = ["dilations", "kernel_shape", "output_shape", "strides"].map(|name| (name, 1));
        for (name, neutral) in lists.into_iter().chain([("output_padding", 0), ("pads", 0)]) {
            if let Some(given) = node.ints(name) {
                let widened: Vec<_> = given.iter().flat_map(|&it| [neutral, it]).collect();
                node.set_attribute(name, &widened[..]);
            }
        }
    };
    mine_if(cx.ints("output_shape").is_none_or(|it| it.len() == 1))?;
    Ok(between(cx, with_row, add_row, |_, it| it.squeeze(&[2]), "now works on an image of one row"))
}

fn with_leading_axis(cx: &Context) -> Outcome {
    let (op, rank) = (cx.standard_op(), cx.rank(0).ok_or(NotMine)?);
    mine_if(
        cx.operands().chain(cx.results()).all(|it| it.rank().is_some_and(|it| it < MOST_AXES)),
    )?;
    let what = "got a leading axis";
    if REDUCTIONS.contains(&op) {
        let axes = reduced_axes(cx).filter(|it| !it.is_empty()).ok_or(NotMine)?;
        let axes: Vec<_> = axes.into_iter().map(|axis| axis as i64 + 1).collect();
        let reduced =
            cx.required(0)?.unsqueeze(&[0]).reduce(op, &axes, cx.int("keepdims") != Some(0));
        return Ok(Patch::new([reduced.squeeze(&[0])], what));
    }
    let ranks = || cx.operands().filter_map(|it| it.rank());
    let highest = ranks().max().unwrap_or(rank);
    // The default of `axis`, and how many of the inputs get the new axis.
    let (default, count) = match op {
        "Clip" => (None, 1),
        _ if is_elementwise(op) => (None, usize::MAX),
        "MatMul" if ranks().all(|it| it >= 2) => (None, 2),
        "ArgMax" | "ArgMin" | "Gather" | "Split" => (Some(0), 1),
        "Concat" | "GatherElements" | "ScatterElements" => (Some(0), usize::MAX),
        "LogSoftmax" | "Softmax" if cx.opset < 13 => (Some(1), 1),
        "LogSoftmax" | "Softmax" | "TopK" => (Some(-1), 1),
        _ => return Err(NotMine),
    };
    let axis = default.map(|it| cx.axis(it).ok_or(NotMine)).transpose()?;
    let raised = |position, input| {
        let is_raised = position < count && (axis.is_some() || cx.rank(position) == Some(highest));
        if is_raised { Expr::unsqueeze(input, &[0]) } else { input }
    };
    let shift =
        |node: &mut Node| axis.iter().for_each(|&it| node.set_attribute("axis", it as i64 + 1));
    Ok(between(cx, raised, shift, |_, it| it.squeeze(&[0]), what))
}

fn expanded(cx: &Context) -> Outcome {
    let (b, op) = (cx.b, cx.standard_op());
    // How many of the last axes do not broadcast.
    let own = match op {
        "MatMul" => 2,
        _ if is_elementwise(op) && op != "Clip" => 0,
        _ => return Err(NotMine),
    };
    let outer = |position| cx.shape(position).and_then(|it| it.get(..it.len().checked_sub(own)?));
    let shapes: Vec<&[Dim]> =
        (0..cx.inputs.len()).map(outer).collect::<Option<_>>().ok_or(NotMine)?;
    mine_if(shapes.iter().any(|it| *it != shapes[0]))?;
    // Expand broadcasts both ways, so each input needs only the shapes of the others.
    let to_match = |position: usize, input| {
        let others = (0..shapes.len())
            .filter(|&it| shapes[it] != shapes[position] && !shapes[it].is_empty());
        others.filter_map(|it| Some((b.input(it)?, shapes[it].len()))).fold(
            input,
            |input, (other, rank)| {
                let lengths = [other.lengths(rank), vec![b.ints(&[1]); own]].concat();
                Expr::expand(input, b.concat(&lengths))
            },
        )
    };
    Ok(between(cx, to_match, |_| {}, same, "now reads expanded inputs"))
}
