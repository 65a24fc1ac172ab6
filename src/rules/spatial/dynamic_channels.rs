use crate::builder::Builder;
use crate::checks::{Fault, Surroundings};
use crate::graph::Node;
use crate::infer::Site;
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
        Fault::doubtful(OPS, follows_inferred_length),
    ],
    apply,
};

const OPS: &[&str] = &["ConvTranspose"];

fn follows_inferred_length(site: &Site, it: &Surroundings) -> bool {
    let keeps_lengths = |_, node: &Node| {
        !matches!(node.standard_op(), "Conv" | "ConvTranspose" | "Reshape" | "Shape")
    };
    let infers_length = |node: &Node| {
        let shape = node.input(1).filter(|_| node.standard_op() == "Reshape");
        let lengths = shape.and_then(|shape| it.facts.get(shape).integers());
        lengths.is_some_and(|lengths| lengths.iter().any(|length| length.is(-1)))
    };
    site.input(0).into_iter().flat_map(|input| it.upstream(input, keeps_lengths)).any(
        |(value, node)| node.is_some_and(infers_length) && it.facts.get(value).dims().is_none(),
    )
}

fn apply(site: &Site, b: &Builder, _: &Context) -> Outcome {
    let (input, rank) = b.input(0).zip(site.rank(0)).ok_or(NotMine)?;
    let channels = site.shape(1).and_then(|weight| weight.first()?.known());
    let channels = channels.filter(|&count| count > 0).ok_or(NotMine)?;
    // A length of 0 copies the input's.
    let shape: Vec<_> = (0..rank).map(|axis| if axis == 1 { channels } else { 0 }).collect();
    let stated = b.op("Reshape", &[input, b.ints(&shape)], []);
    Ok(Patch::new([b.redone(stated, |_| {})], format!("now reads {channels} channels")))
}
