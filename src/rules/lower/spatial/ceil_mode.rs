use trtmend_ir::infer::{Dim, InferredNode};

use super::POOLS;
use super::pooling::windows;
use crate::engine::NoPatch::NotMine;
use crate::engine::{
    About, Context, Evidence, Example, Grade, Harm, Outcome, Patch, Phase, Releases, Restriction,
    Rule, mine_if,
};

pub static RULE: Rule = Rule {
    about: About {
        name: "ceil-mode",
        grade: Grade::Exact,
        why: "With `ceil_mode`, TensorRT keeps a last window that ONNX and PyTorch drop.",
        doc: "\
Where that can happen, the pooling rounds down instead, with more padding at the end. It stays one
pooling layer, for static and dynamic lengths. Zeros that count towards an average are padded first.",
    },
    phase: Phase::Lower,
    repairs: &[WINDOW_PAST_INPUT],
    apply,
};

const WINDOW_PAST_INPUT: Restriction = Restriction {
    name: "window-past-input",
    ops: POOLS,
    applies: |cx| cx.flag("ceil_mode") && may_start_past_input(cx),
    harm: Harm::Wrong {
        cause: "with `ceil_mode`, TensorRT keeps a last window that starts past the input",
        remedy: "Pad the input yourself, and pool without `ceil_mode`.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 22,
        graph: r"
g (float[1, 1, 2] x) => (float[1, 1, 1] y) {
    y = MaxPool <kernel_shape = [1], strides = [2], ceil_mode = 1> (x)
}",
    },
};

/// Whether rounding up can add a window that covers nothing but padding.
fn may_start_past_input(node: &InferredNode) -> bool {
    let kernel = node.ints("kernel_shape").unwrap_or_default();
    let entry = |name, position, default| {
        node.ints(name).and_then(|it| it.get(position)).map_or(default, |&it| i128::from(it))
    };
    (0..kernel.len()).any(|axis| {
        let (extent, stride) = (entry("kernel_shape", axis, 1), entry("strides", axis, 1).max(1));
        let (before, after) = (entry("pads", axis, 0), entry("pads", kernel.len() + axis, 0));
        // A dynamic axis may have the length for which rounding adds the most.
        let length = node.shape(0).and_then(|shape| shape.get(2 + axis)).and_then(Dim::known);
        let added = length
            .map_or(stride - 1, |it| (extent - before - after - i128::from(it)).rem_euclid(stride));
        added + after >= extent
    })
}

fn apply(cx: &Context) -> Outcome {
    let b = cx.b;
    let (mut input, what) = (b.input(0).ok_or(NotMine)?, "now rounds down, with more padding");
    if cx.text("auto_pad").is_some_and(|it| it.starts_with("SAME")) {
        return Ok(Patch::new([b.redone(input, |node| node.remove_attribute("ceil_mode"))], what));
    }
    let windows = windows(cx, input)?;
    mine_if(cx.defined().count() == 1)?;
    let (mut before, mut after) = (Vec::new(), Vec::new());
    for (axis, window) in (2..).zip(&windows) {
        let mut pads = [window.before, window.rounded_up()];
        if cx.flag("count_include_pad") {
            input = input.padded((axis, windows.len() + 2), [window.before, window.after], 0.0);
            pads = [b.ints(&[0]), pads[1] - window.after];
        }
        before.push(pads[0].fact().int().ok_or(NotMine)?);
        after.push(pads[1].fact().int().ok_or(NotMine)?);
    }
    let output = b.redone(input, |node| {
        ["auto_pad", "ceil_mode", "count_include_pad"]
            .iter()
            .for_each(|name| node.remove_attribute(name));
        node.set_attribute("pads", &[before, after].concat()[..]);
    });
    Ok(Patch::new([output], what))
}
