use trtmend_ir::graph::{Element, Number, Tensor};
use trtmend_ir::infer::{Dim, Fact};
use trtmend_ir::target::Feature;

use super::{edited, repairs};
use crate::engine::{
    About, Context, Evidence, Example, Grade, Harm, Outcome, Releases, Restriction, declined,
};

repairs! {
    About {
        name: "parser-spelling",
        grade: Grade::Exact,
        why: "ONNX has two ways to write this node, and the target's parser reads only the other.",
        doc: "\
The node stays, and means the same. What the parser needs is spelled out: Trilu's `upper`, Conv's
`kernel_shape`, Slice's axes and a zero point of 0. What it refuses is left out: ScatterND's
`reduction` of `none`, zero `pads` beside `auto_pad`, and empty names at the end of the inputs.",
    },
    OMITTED_LAST_INPUT => trim_inputs,
    NO_REDUCTION => |cx| edited(cx, "lost its `reduction` of `none`", |it| it.remove_attribute("reduction")),
    IMPLIED_UPPER => |cx| edited(cx, "now states `upper`", |it| it.set_attribute("upper", 1)),
    IMPLIED_KERNEL => state_kernel,
    IMPLIED_LINE_KERNEL => state_kernel,
    PADS_BESIDE_SAME => drop_pads,
    OMITTED_SLICE_AXES => state_axes,
    OMITTED_ZERO_POINT => state_zero_point,
}

const OMITTED_LAST_INPUT: Restriction = Restriction {
    name: "omitted-last-input",
    ops: &[
        "Clip",
        "Conv",
        "ConvTranspose",
        "Dropout",
        "Gemm",
        "LayerNormalization",
        "Slice",
        "Split",
        "Squeeze",
        "Trilu",
    ],
    applies: |cx| {
        // These two look at each input that they are given.
        let is_read = matches!((&*cx.op, cx.inputs.len()), ("Clip", 3) | ("Dropout", 2));
        cx.inputs.last() == Some(&None) && !is_read
    },
    harm: Harm::Rejected {
        cause: "its last input is an empty name",
        remedy: "Leave that input out.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r#"
g (float[2, 2] x) => (float[2, 2] y) {
    y = Gemm(x, x, "")
}"#,
    },
};

const NO_REDUCTION: Restriction = Restriction {
    name: "scatter-nd-reduction-none",
    ops: &["ScatterND"],
    applies: |cx| cx.text("reduction") == Some("none"),
    harm: Harm::Rejected {
        cause: "it has a `reduction` attribute, although that is `none`",
        remedy: "Remove the attribute.",
    },
    releases: Releases::Without(Feature::ScatterReductionNone),
    evidence: Evidence::Read(
        "the parsers of TensorRT 10.0 to 10.8; earlier ones ignore the attribute",
    ),
    example: Example {
        opset: 18,
        graph: r#"
g (float[3] x, int64[1, 1] at, float[1] value) => (float[3] y) {
    y = ScatterND <reduction = "none"> (x, at, value)
}"#,
    },
};

const IMPLIED_UPPER: Restriction = Restriction {
    name: "trilu-default",
    ops: &["Trilu"],
    applies: |cx| cx.attribute("upper").is_none(),
    harm: Harm::Wrong {
        cause: "without `upper`, TensorRT keeps the lower triangle and ONNX the upper",
        remedy: "Set `upper` to 1.",
    },
    releases: Releases::All,
    evidence: Evidence::Read("the parsers of TensorRT 8.5 to 10.10, and 11.0"),
    example: Example {
        opset: 17,
        graph: r"
g (float[2, 2] x) => (float[2, 2] y) {
    y = Trilu(x)
}",
    },
};

const IMPLIED_KERNEL: Restriction = Restriction {
    name: "implied-kernel-shape",
    ops: &["Conv"],
    applies: lacks_kernel_shape,
    harm: Harm::Rejected {
        cause: "its kernel or bias is computed, and it has no `kernel_shape`",
        remedy: "Add that attribute.",
    },
    releases: Releases::Without(Feature::ImpliedKernelShape),
    evidence: Evidence::Read("the parsers of TensorRT 8.6 to 10.3"),
    example: Example {
        opset: 17,
        graph: r"
g (float[1, 1, 3, 3] x, float[1, 1, 2, 2] kernel) => (float[1, 1, 2, 2] y) {
    y = Conv(x, kernel)
}",
    },
};

const IMPLIED_LINE_KERNEL: Restriction = Restriction {
    name: "implied-1d-kernel-shape",
    ops: &["Conv"],
    applies: |cx| cx.rank(1) == Some(3) && lacks_kernel_shape(cx),
    harm: Harm::Rejected {
        cause: "it is 1-D, its kernel or bias is computed, and it has no `kernel_shape`",
        remedy: "Add that attribute.",
    },
    releases: Releases::Without(Feature::ImpliedLineKernelShape),
    evidence: Evidence::Read("the parsers of TensorRT 10.4 to 10.10"),
    example: Example {
        opset: 17,
        graph: r"
g (float[1, 1, 4] x, float[1, 1, 2] kernel) => (float[1, 1, 3] y) {
    y = Conv(x, kernel)
}",
    },
};

const PADS_BESIDE_SAME: Restriction = Restriction {
    name: "pads-beside-auto-pad",
    ops: &["AveragePool", "Conv", "ConvTranspose", "LpPool", "MaxPool"],
    applies: |cx| {
        cx.attribute("pads").is_some()
            && cx.text("auto_pad").is_some_and(|it| it.starts_with("SAME"))
    },
    harm: Harm::Rejected {
        cause: "it has both `pads` and an `auto_pad` that pads",
        remedy: "Remove one of them.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r#"
g (float[1, 1, 3] x) => (float[1, 1, 3] y) {
    y = MaxPool <kernel_shape = [2], auto_pad = "SAME_UPPER", pads = [0, 0]> (x)
}"#,
    },
};

const OMITTED_SLICE_AXES: Restriction = Restriction {
    name: "omitted-slice-axes",
    ops: &["Slice"],
    applies: |cx| cx.input(3).is_none() && cx.input(4).is_some(),
    harm: Harm::Rejected { cause: "it has steps, but no axes", remedy: "List the axes." },
    releases: Releases::Without(Feature::OmittedSliceAxes),
    evidence: Evidence::Read("the parsers of TensorRT 8.6 to 10.10"),
    example: Example {
        opset: 17,
        graph: r#"
g (float[N] x) => (float[?] y)
<int64[1] start = {0}, int64[1] end = {4}, int64[1] step = {2}> {
    y = Slice(x, start, end, "", step)
}"#,
    },
};

const OMITTED_ZERO_POINT: Restriction = Restriction {
    name: "omitted-zero-point",
    ops: &["DequantizeLinear"],
    applies: |cx| cx.input(2).is_none() && cx.element(0) == Some(Element::Int8),
    harm: Harm::Rejected { cause: "it has no zero point", remedy: "Give it one of 0." },
    releases: Releases::Without(Feature::OmittedZeroPoint),
    evidence: Evidence::Read("the parsers of TensorRT 8.0 to 8.6"),
    example: Example {
        opset: 17,
        graph: r"
g (int8[2] x) => (float[2] y)
<float scale = {0.5}> {
    y = DequantizeLinear(x, scale)
}",
    },
};

fn trim_inputs(cx: &Context) -> Outcome {
    let given = cx.inputs.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
    edited(cx, "lost the empty names after its inputs", |node| node.inputs.truncate(given))
}

fn kernel_shape(cx: &Context) -> Option<Vec<i64>> {
    cx.shape(1)?.get(2..)?.iter().map(Dim::known).collect()
}

fn lacks_kernel_shape(cx: &Context) -> bool {
    cx.attribute("kernel_shape").is_none() && !cx.operands().skip(1).all(Fact::is_stored)
}

fn state_kernel(cx: &Context) -> Outcome {
    let lengths = kernel_shape(cx).ok_or_else(|| unknown("its kernel"))?;
    edited(cx, "now states its `kernel_shape`", |it| it.set_attribute("kernel_shape", &lengths[..]))
}

fn drop_pads(cx: &Context) -> Outcome {
    if cx.ints("pads").is_none_or(|pads| pads.iter().any(|&it| it != 0)) {
        return Err(declined("ONNX does not say which of them counts", "Remove one of them."));
    }
    edited(cx, "lost its `pads` of 0", |node| node.remove_attribute("pads"))
}

fn state_axes(cx: &Context) -> Outcome {
    let starts = cx.required(1)?;
    let count = starts.length(0).fact().int().ok_or_else(|| unknown("its starts"))?;
    let axes = cx.b.ints(&[count]).range().cast_like(starts);
    edited(cx, "now lists its axes", |node| node.inputs[3] = Some(axes.id))
}

fn state_zero_point(cx: &Context) -> Outcome {
    let zeros = |dims: Vec<i64>| {
        Tensor::new(Element::Int8, &dims, vec![Number::Int(0); Tensor::volume(&dims)?])
    };
    let zeros =
        cx.required(1)?.fact().dims().and_then(zeros).ok_or_else(|| unknown("its scale"))?;
    let zeros = cx.b.constant(zeros);
    edited(cx, "now has a zero point of 0", |node| {
        node.inputs.splice(2.., [Some(zeros.id)]);
    })
}

fn unknown(input: &str) -> crate::engine::NoPatch {
    declined(
        format!("the shape of {input} is not static"),
        "Reshape that input to a constant shape.",
    )
}
