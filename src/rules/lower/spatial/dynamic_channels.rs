use crate::engine::NoPatch::NotMine;
use crate::engine::{About, Context, Grade, Origin, Outcome, Patch, Phase, Restriction, Rule};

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
        Restriction::rejected(
            OPS,
            |cx| cx.shape(0).and_then(|it| it.get(1)).is_some_and(|it| it.known().is_none()),
            "its input has a dynamic number of channels",
            "Reshape the input to a constant number of channels.",
        ),
        Restriction::doubtful(OPS, |cx| {
            cx.input(0).is_some_and(|input| INFERRED_LENGTH.reaches(input, cx))
        }),
    ],
    apply,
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
