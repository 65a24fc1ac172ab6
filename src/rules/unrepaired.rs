//! Restrictions that `check` must find, although no rule repairs them.

use trtmend_ir::graph::{AttributeValue, Element};
use trtmend_ir::infer::{InferredNode, REDUCTIONS};
use trtmend_ir::target::Feature;

use super::lower::control_flow::RECURRENT;
use crate::engine::Restriction;

pub static RESTRICTIONS: &[Restriction] = &[
    Restriction::rejected(
        RECURRENT,
        |cx| cx.flag("input_forget") || directions_differ(cx),
        "TensorRT has no `input_forget`, and one set of activations for both directions",
        "Export each direction as a node of its own, with separate gates.",
    ),
    Restriction::rejected(
        &["BatchNormalization", "Dropout"],
        |cx| {
            cx.flag("training_mode")
                || cx.op == "Dropout" && cx.operand(2).is_some_and(|it| it.int() != Some(0))
        },
        "TensorRT does not train",
        "Call `model.eval()` before the export.",
    ),
    Restriction::rejected(&["Slice"], |cx| is_computed(cx, 3), COMPUTED, STORE)
        .unless(Feature::ComputedSliceAxes),
    Restriction::rejected(&["Squeeze", "Unsqueeze"], |cx| is_computed(cx, 1), COMPUTED, STORE)
        .unless(Feature::ComputedSqueezeAxes),
    Restriction::rejected(&["CumSum"], |cx| is_computed(cx, 1), COMPUTED, STORE)
        .unless(Feature::ComputedCumSumAxis),
    Restriction::rejected(REDUCTIONS, |cx| is_computed(cx, 1), COMPUTED, STORE),
    Restriction::rejected(
        &["LogSoftmax", "ReduceSum", "Softmax", "Split", "Squeeze", "Unsqueeze"],
        |cx| cx.b.opset() >= 13 && cx.int("axis") != Some(-1),
        "the target reads it as opset 11 defines it",
        "Export at opset 11.",
    )
    .unless(Feature::Opset13),
    Restriction::rejected(
        &[],
        |cx| {
            use Element::*;
            let mut tensors = cx.operands().chain(cx.results());
            tensors.any(|it| matches!(it.element, Some(String | Complex64 | Complex128)))
        },
        "TensorRT has no strings and no complex numbers",
        "Keep them outside the model. Complex numbers can be pairs of floats.",
    ),
];

const COMPUTED: &str = "its axes are not a stored constant";
const STORE: &str = "Make the axes a constant.";

fn is_computed(node: &InferredNode, position: usize) -> bool {
    node.operand(position).is_some_and(|operand| !operand.is_stored())
}

fn directions_differ(node: &InferredNode) -> bool {
    let Some(AttributeValue::Opaque(list)) = node.attribute("activations") else { return false };
    let (forward, reverse) = list.strings.split_at(list.strings.len() / 2);
    node.text("direction") == Some("bidirectional") && forward != reverse
}
