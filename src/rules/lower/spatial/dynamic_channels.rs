use crate::engine::NoPatch::NotMine;
use crate::engine::{
    About, Context, Evidence, Example, Grade, Harm, Origin, Outcome, Patch, Phase, Releases,
    Restriction, Rule,
};

pub static RULE: Rule = Rule {
    about: About {
        name: "dynamic-channels",
        grade: Grade::Exact,
        why: "TensorRT's ConvTranspose needs a static number of channels.",
        doc: "\
The weights take only one number of channels, so a Reshape states it. The same is done, without a
finding, where the channels follow from a -1 in a dynamic shape, as after `flatten(1, 2)`: TensorRT can
work out only some of those.",
    },
    phase: Phase::Lower,
    repairs: &[
        TRANSPOSED_CONVOLUTION_CHANNELS,
        TRANSPOSED_CONVOLUTION_AFTER_RESHAPE,
    ],
    apply,
};

const TRANSPOSED_CONVOLUTION_CHANNELS: Restriction = Restriction {
    name: "transposed-convolution-channels",
    ops: OPS,
    applies: |cx| cx.shape(0).and_then(|it| it.get(1)).is_some_and(|it| it.known().is_none()),
    harm: Harm::Rejected {
        cause: "its input has a dynamic number of channels",
        remedy: "Reshape the input to a constant number of channels.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (float[1, C, 2] x) => (float[1, 1, 2] y)
<float[4, 1, 1] w = {1, 2, 3, 4}> {
    y = ConvTranspose(x, w)
}",
    },
};

const TRANSPOSED_CONVOLUTION_AFTER_RESHAPE: Restriction = Restriction {
    name: "transposed-convolution-after-reshape",
    ops: OPS,
    applies: |cx| cx.input(0).is_some_and(|input| INFERRED_LENGTH.reaches(input, cx)),
    harm: Harm::Doubtful,
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (float[1, 2, 2, L] x) => (float[1, 1, L] y)
<int64[2] rest = {1, -1}, float[4, 1, 1] w = {1, 2, 3, 4}> {
    length = Shape <start = 3> (x)
    shape = Concat <axis = 0> (rest, length)
    merged = Reshape(x, shape)
    y = ConvTranspose(merged, w)
}",
    },
};

const OPS: &[&str] = &["ConvTranspose"];

/// The dynamic result of a Reshape with a -1.
static INFERRED_LENGTH: Origin = Origin {
    is: |value, node, cx| {
        let reshape = node.filter(|node| node.standard_op() == "Reshape");
        let lengths = reshape.and_then(|node| cx.fact(node.input(1)?).integers());
        lengths.is_some_and(|lengths| lengths.iter().any(|length| length.is(-1)))
            && cx.fact(value).dims().is_none()
    },
    carries: |_, node, _| {
        !matches!(node.standard_op(), "Conv" | "ConvTranspose" | "Reshape" | "Shape")
    },
};

fn apply(cx: &Context) -> Outcome {
    let b = cx.b;
    let (input, rank) = b.input(0).zip(cx.rank(0)).ok_or(NotMine)?;
    let channels = cx.shape(1).and_then(|weight| weight.first()?.known());
    let channels = channels.filter(|&count| count > 0).ok_or(NotMine)?;
    // A length of 0 copies the input's.
    let shape: Vec<_> = (0..rank).map(|axis| if axis == 1 { channels } else { 0 }).collect();
    let stated = b.op("Reshape", &[input, b.ints(&shape)], []);
    Ok(Patch::new([b.redone(stated, |_| {})], format!("now reads {channels} channels")))
}
