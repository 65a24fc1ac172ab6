//! Restrictions that `check` must find, although no rule repairs them.

use trtmend_ir::graph::{Element, Tensor};
use trtmend_ir::infer::{Fact, InferredNode};
use trtmend_ir::target::Feature;

use super::lower::control_flow::ELU_BETWEEN_RECURRENCES;
use crate::engine::{Evidence, Example, Harm, Origin, Releases, Restriction};

pub static RESTRICTIONS: &[Restriction] = &[
    ELU_BETWEEN_RECURRENCES,
    GATHER_FROM_NOTHING,
    KERNEL_BEYOND_IMAGE,
    CONSTANT_BYTE_OUTPUT,
    TRAINING_MODE,
    COMPUTED_SLICE_AXES,
    VARYING_SQUEEZE_AXES,
    COMPUTED_SQUEEZE_AXES,
    COMPUTED_PAD_AXES,
    COMPUTED_CUMSUM_AXIS,
    OPSET_13_FORM,
    BFLOAT16,
    STRINGS_AND_COMPLEX_NUMBERS,
];

const GATHER_FROM_NOTHING: Restriction = Restriction {
    name: "gather-from-empty-axis",
    ops: &["Gather"],
    applies: |cx| {
        let is_empty = cx.axis(0).zip(cx.shape(0)).is_some_and(|(axis, shape)| shape[axis].is(0));
        let count = |fact: &Fact| fact.dims().and_then(|dims| Tensor::volume(&dims));
        is_empty && cx.operand(1).and_then(count) > Some(0)
    },
    harm: Harm::Rejected {
        cause: "it reads an axis of length 0, which TensorRT refuses even where that never runs",
        remedy: "Export the model with a dynamic length there.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (float[2] x, int64 at, bool flag) => (float y)
<float[0] nothing = {}> {
    y = If(flag) <then_branch = t () => (a) { a = Gather(nothing, at) },
                  else_branch = e () => (b) { b = Gather(x, at) }>
}",
    },
};

const KERNEL_BEYOND_IMAGE: Restriction = Restriction {
    name: "kernel-beyond-image",
    ops: &["Conv"],
    applies: |cx| is_kernel_too_long(cx) == Some(true),
    harm: Harm::Rejected {
        cause: "its kernel is longer than its input",
        remedy: "Pad the input, or use a longer one.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (float[1, 1, 1] x) => (float[1, 1, 0] y)
<float[1, 1, 2] w = {1, 2}> {
    y = Conv(x, w)
}",
    },
};

const CONSTANT_BYTE_OUTPUT: Restriction = Restriction {
    name: "constant-8-bit-output",
    ops: &["Constant"],
    applies: |cx| {
        cx.results().any(|it| matches!(it.element, Some(Element::Int8 | Element::Uint8)))
            && cx.defined().any(|it| cx.is_model_output(it))
    },
    harm: Harm::Rejected {
        cause: "this output is always the same, and TensorRT takes an 8-bit constant only as a weight",
        remedy: "Leave the output out, or make it int32.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (float[2] x) => (float[2] y, int8[2] z) {
    y = Relu(x)
    z = Constant <value = int8[2] {1, 2}> ()
}",
    },
};

const TRAINING_MODE: Restriction = Restriction {
    name: "training-mode",
    ops: &["Dropout"],
    applies: |cx| cx.operand(2).is_some_and(|it| it.int() != Some(0)),
    harm: Harm::Rejected {
        cause: "TensorRT does not train",
        remedy: "Call `model.eval()` before the export.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (float[2] x) => (float[2] y)
<float ratio = {0.5}, bool trains = {1}> {
    y = Dropout(x, ratio, trains)
}",
    },
};

const COMPUTED_SLICE_AXES: Restriction = Restriction {
    name: "computed-slice-axes",
    ops: &["Slice"],
    applies: |cx| is_computed(cx, 3),
    harm: Harm::Rejected { cause: COMPUTED, remedy: STORE },
    releases: Releases::Without(Feature::ComputedSliceAxes),
    evidence: Evidence::Read("the parsers of TensorRT 7.2 to 10.2"),
    example: Example {
        opset: 17,
        graph: r"
g (float[2, 2, 2] x, int64[1] axes) => (float[?, ?, ?] y)
<int64[1] start = {0}, int64[1] end = {1}> {
    y = Slice(x, start, end, axes)
}",
    },
};

const VARYING_SQUEEZE_AXES: Restriction = Restriction {
    name: "varying-squeeze-axes",
    ops: &["Squeeze", "Unsqueeze"],
    applies: |cx| cx.input(1).is_some_and(|axes| RUN_TIME.reaches(axes, cx)),
    harm: Harm::Rejected { cause: "its axes follow from an input", remedy: STORE },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (float[2, 2] x, int64[1] axes) => (float[?, ?, ?] y) {
    y = Unsqueeze(x, axes)
}",
    },
};

const COMPUTED_SQUEEZE_AXES: Restriction = Restriction {
    name: "computed-squeeze-axes",
    ops: &["Squeeze", "Unsqueeze"],
    applies: |cx| is_computed(cx, 1),
    harm: Harm::Rejected { cause: COMPUTED, remedy: STORE },
    releases: Releases::Without(Feature::FoldedSqueezeAxes),
    evidence: Evidence::Read("the parsers of TensorRT 8.6 to 10.6"),
    example: Example {
        opset: 17,
        graph: r"
g (float[2, 2] x) => (float[?, ?, ?] y)
<int64[1] minus_one = {-1}> {
    axes = Neg(minus_one)
    y = Unsqueeze(x, axes)
}",
    },
};

const COMPUTED_PAD_AXES: Restriction = Restriction {
    name: "computed-pad-axes",
    ops: &["Pad"],
    applies: |cx| is_computed(cx, 3),
    harm: Harm::Rejected { cause: COMPUTED, remedy: STORE },
    releases: Releases::Without(Feature::ComputedPadAxes),
    evidence: Evidence::Read("the parsers of TensorRT 8.5 to 10.3"),
    example: Example {
        opset: 18,
        graph: r#"
g (float[2, 2] x, int64[1] axes) => (float[?, ?] y)
<int64[2] pads = {1, 1}> {
    y = Pad(x, pads, "", axes)
}"#,
    },
};

const COMPUTED_CUMSUM_AXIS: Restriction = Restriction {
    name: "computed-cumsum-axis",
    ops: &["CumSum"],
    applies: |cx| is_computed(cx, 1),
    harm: Harm::Rejected { cause: COMPUTED, remedy: STORE },
    releases: Releases::Without(Feature::ComputedCumSumAxis),
    evidence: Evidence::Read("the parsers of TensorRT 7.2 to 10.7"),
    example: Example {
        opset: 17,
        graph: r"
g (float[2, 2, 2] x, int64 axis) => (float[2, 2, 2] y) {
    y = CumSum(x, axis)
}",
    },
};

const OPSET_13_FORM: Restriction = Restriction {
    name: "opset-13-form",
    ops: &["LogSoftmax", "ReduceSum", "Softmax", "Split", "Squeeze", "Unsqueeze"],
    applies: |cx| cx.b.opset() >= 13 && cx.int("axis") != Some(-1),
    harm: Harm::Rejected {
        cause: "the target reads it as opset 11 defines it",
        remedy: "Export at opset 11.",
    },
    releases: Releases::Without(Feature::Opset13),
    evidence: Evidence::Read("the parser of TensorRT 7.1"),
    example: Example {
        opset: 13,
        graph: r"
g (float[2, 2] x) => (float[1, 2] y)
<int64[1] axes = {0}> {
    y = ReduceSum(x, axes)
}",
    },
};

const BFLOAT16: Restriction = Restriction {
    name: "no-bfloat16",
    ops: &[],
    applies: |cx| cx.operands().chain(cx.results()).any(|it| it.element == Some(Element::Bfloat16)),
    harm: Harm::Rejected {
        cause: "the target has no bfloat16",
        remedy: "Export in float32 or float16.",
    },
    releases: Releases::Without(Feature::Bfloat16),
    evidence: Evidence::Read("the parser of TensorRT 8.6"),
    example: Example {
        opset: 17,
        graph: r"
g (float[2] x) => (float[2] y) {
    short = Cast <to = 16> (x)
    y = Cast <to = 1> (short)
}",
    },
};

const STRINGS_AND_COMPLEX_NUMBERS: Restriction = Restriction {
    name: "strings-and-complex-numbers",
    ops: &[],
    applies: |cx| {
        use Element::*;
        let mut tensors = cx.operands().chain(cx.results());
        tensors.any(|it| matches!(it.element, Some(String | Complex64 | Complex128)))
    },
    harm: Harm::Rejected {
        cause: "TensorRT has no strings and no complex numbers",
        remedy: "Keep them outside the model. Complex numbers can be pairs of floats.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (float[2] x) => (float[2] y) {
    text = Cast <to = 8> (x)
    y = Cast <to = 1> (text)
}",
    },
};

const COMPUTED: &str = "its axes are not a stored constant";
const STORE: &str = "Make the axes a constant.";

/// Values that are not the same on every run, as far as can be seen.
static RUN_TIME: Origin = Origin {
    is: |value, node, cx| {
        let fact = cx.fact(value);
        let is_root = node.is_none_or(|it| matches!(it.standard_op(), "Shape" | "Size"));
        // The shape of a tensor whose rank is not known here may be static to TensorRT.
        is_root && fact.constant().is_none() && (node.is_none() || fact.content.is_some())
    },
    carries: |value, node, cx| {
        cx.fact(value).constant().is_none() && !matches!(node.standard_op(), "Shape" | "Size")
    },
};

fn is_computed(node: &InferredNode, position: usize) -> bool {
    node.operand(position).is_some_and(|operand| !operand.is_stored())
}

fn is_kernel_too_long(node: &InferredNode) -> Option<bool> {
    let (image, kernel) = (node.shape(0)?.get(2..)?, node.shape(1)?.get(2..)?);
    let setting = |name, axis: usize| node.ints(name).and_then(|all| all.get(axis).copied());
    let is_too_long = |axis: usize| {
        let pads = [axis, kernel.len() + axis].map(|end| setting("pads", end).unwrap_or(0));
        let room = image.get(axis)?.known()?.checked_add(pads[0].checked_add(pads[1])?)?;
        let steps = kernel[axis].known()?.checked_sub(1)?;
        Some(steps.checked_mul(setting("dilations", axis).unwrap_or(1))? >= room)
    };
    let pads_itself = node.text("auto_pad").is_some_and(|it| it.starts_with("SAME"));
    Some(!pads_itself && (0..kernel.len()).any(|axis| is_too_long(axis) == Some(true)))
}
