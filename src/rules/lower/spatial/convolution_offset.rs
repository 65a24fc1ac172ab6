use trtmend_ir::graph::{Node, ValueId, source};
use trtmend_ir::target::Feature;

use crate::engine::NoPatch::NotMine;
use crate::engine::{
    About, Context, Evidence, Example, Grade, Harm, Outcome, Patch, Phase, Releases, Restriction,
    Rule,
};

pub static RULE: Rule = Rule {
    about: About {
        name: "convolution-offset",
        grade: Grade::Exact,
        why: "TensorRT-RTX fails when it merges one number into the bias of a 1-D convolution.",
        doc: "\
As in `conv1d(x) + 1e-5` or `y + zeros_like(y)`, and also after a 2-D convolution whose last axis is
squeezed. `y + k` becomes `k - (-y)`, which has the same bits and is not merged. The builder leaves a
convolution alone that has other readers, but the rule does not count them.",
    },
    phase: Phase::Lower,
    repairs: &[NUMBER_AFTER_CONVOLUTION],
    apply,
};

const NUMBER_AFTER_CONVOLUTION: Restriction = Restriction {
    name: "number-after-convolution",
    ops: &["Add", "Sub", "Sum"],
    applies: offsets_convolution,
    harm: Harm::Rejected {
        cause: "it adds one number to the result of a 1-D convolution",
        remedy: "Add the number to the convolution's bias instead.",
    },
    releases: Releases::Without(Feature::ConvolutionOffset),
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (float[1, 1, 4] x) => (float[1, 2, 4] y)
<float[2, 1, 1] w = {1, 2}, float number = {1}> {
    features = Conv(x, w)
    y = Add(features, number)
}",
    },
};

/// The builder sees through these where they change nothing.
const COPIES: &[&str] =
    &["Cast", "Div", "Dropout", "Gather", "Identity", "Mul", "Reshape", "Squeeze"];

fn offsets_convolution(cx: &Context) -> bool {
    let [Some(first), Some(second)] = cx.inputs[..] else { return false };
    let is_offset = |result, number| is_convolution(result, cx) && is_one_number(number, cx);
    cx.result(0).is_some_and(|result| result.rank() == Some(3))
        && (is_offset(first, second) || cx.op != "Sub" && is_offset(second, first))
}

fn is_convolution(value: ValueId, cx: &Context) -> bool {
    let is_one = |factor| cx.fact(factor).floats().is_some_and(|all| all == [1.0]);
    let scales = |node: &Node| {
        matches!(node.standard_op(), "Div" | "Mul") && !node.input(1).is_some_and(is_one)
    };
    let (result, node) =
        source(value, COPIES, |value| cx.producer(value).filter(|node| !scales(node)));
    let shape = |value| cx.fact(value).shape.unwrap_or_default();
    let (made, added_to) = (shape(result), shape(value));
    node.is_some_and(|node| node.standard_op() == "Conv")
        && added_to.len() == 3
        && (made == added_to || made.len() == 4 && made[..3] == *added_to)
}

fn is_one_number(value: ValueId, cx: &Context) -> bool {
    let (value, node) = cx.source(value, &["Cast", "Expand", "Identity"]);
    node.is_some_and(|node| node.standard_op() == "ConstantOfShape")
        || cx.fact(value).floats().is_some_and(|all| all.len() == 1)
}

fn apply(cx: &Context) -> Outcome {
    let (first, second) = cx.b.input(0).zip(cx.b.input(1)).ok_or(NotMine)?;
    let (_, origin) = source(first.id, COPIES, |value| cx.producer(value));
    let difference = match &*cx.op {
        "Sub" => -second - -first,
        _ if origin.is_some_and(|node| node.op == "Conv") => second - -first,
        _ => first - -second,
    };
    Ok(Patch::new([difference], "now subtracts the negated result"))
}
