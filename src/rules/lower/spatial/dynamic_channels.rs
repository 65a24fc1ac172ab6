use trtmend_ir::builder::Builder;
use trtmend_ir::infer::Site;

use crate::checks::{Fault, Origin};
use crate::report::Grade;
use crate::rules::NoPatch::NotMine;
use crate::rules::{About, Context, Outcome, Patch, Rule};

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
    repairs: &[
        Fault::rejected(
            OPS,
            |site, _| site.shape(0).and_then(|it| it.get(1)).is_some_and(|it| it.known().is_none()),
            "its input has a dynamic number of channels",
            "Reshape the input to a constant number of channels.",
        ),
        Fault::doubtful(OPS, |site, it| {
            site.input(0).is_some_and(|input| INFERRED_LENGTH.reaches(input, it))
        }),
    ],
    apply,
};

const OPS: &[&str] = &["ConvTranspose"];

/// The dynamic result of a Reshape with a -1.
static INFERRED_LENGTH: Origin = Origin {
    is: |value, node, it| {
        let reshape = node.filter(|node| node.standard_op() == "Reshape");
        let lengths = reshape.and_then(|node| it.facts.get(node.input(1)?).integers());
        lengths.is_some_and(|lengths| lengths.iter().any(|length| length.is(-1)))
            && it.facts.get(value).dims().is_none()
    },
    carries: |_, node, _| {
        !matches!(node.standard_op(), "Conv" | "ConvTranspose" | "Reshape" | "Shape")
    },
};

fn apply(site: &Site, b: &Builder, _: &Context) -> Outcome {
    let (input, rank) = b.input(0).zip(site.rank(0)).ok_or(NotMine)?;
    let channels = site.shape(1).and_then(|weight| weight.first()?.known());
    let channels = channels.filter(|&count| count > 0).ok_or(NotMine)?;
    // A length of 0 copies the input's.
    let shape: Vec<_> = (0..rank).map(|axis| if axis == 1 { channels } else { 0 }).collect();
    let stated = b.op("Reshape", &[input, b.ints(&shape)], []);
    Ok(Patch::new([b.redone(stated, |_| {})], format!("now reads {channels} channels")))
}
