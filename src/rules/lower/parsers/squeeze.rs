use trtmend_ir::infer::{Dim, List};
use trtmend_ir::target::Feature;

use super::repairs;
use crate::engine::{
    About, Context, Evidence, Example, Grade, Harm, Outcome, Patch, Releases, Restriction, declined,
};

repairs! {
    About {
        name: "open-squeeze",
        grade: Grade::ReliesOnBound,
        why: "The target's parser must be told which axes of a dynamic shape to squeeze.",
        doc: "\
PyTorch's `x.squeeze()` drops every axis whose length is 1, so its rank may change from run to run,
and an engine's cannot. The axes are listed if `--min-shapes` and `--max-shapes` say of each dynamic
one that it is always 1, or never. If the result is only an output of the model, the rank that the
model declares for it also settles that. Otherwise the rule declines, and asks for those shapes.",
    },
    NO_AXES => list_axes,
}

const NO_AXES: Restriction = Restriction {
    name: "squeeze-without-axes",
    ops: &["Squeeze"],
    applies: |cx| {
        let is_dynamic = |shape: &[Dim]| shape.iter().any(|length| length.known().is_none());
        cx.list("axes", 1) == List::Omitted && cx.shape(0).is_some_and(is_dynamic)
    },
    harm: Harm::Rejected {
        cause: "it has no axes, and its input has a dynamic shape",
        remedy: "Name the axes, as in `x.squeeze(1)`.",
    },
    releases: Releases::Without(Feature::OpenSqueeze),
    evidence: Evidence::Read("the parsers of TensorRT 7.2 to 10.10"),
    example: Example {
        opset: 17,
        graph: r"
g (float[N, 1, 3] x) => (float[N, 3] y) {
    y = Squeeze(x)
}",
    },
};

fn list_axes(cx: &Context) -> Outcome {
    let (input, shape) = (cx.required(0)?, cx.shape(0).unwrap_or_default());
    let ranges: Vec<_> = shape.iter().map(Dim::stated_range).collect();
    let axes: Vec<_> = (0..).zip(&ranges).filter(|(_, it)| **it == (1, 1)).map(|it| it.0).collect();
    let is_settled = |&(least, most): &(i64, i64)| least > 1 || most < 1 || least == most;
    let patch = Patch::new([input.squeeze(&axes)], "now names its axes");

    let output = cx.output(0).filter(|&it| cx.is_model_output(it) && cx.uses.count(it) == 1);
    let declared = output.and_then(|it| cx.fact(it).rank());
    let is_certain = |length: &Dim| length.known().is_some() || length.is_at_least(2);
    if shape.iter().all(is_certain) {
        Ok(patch)
    } else if ranges.iter().all(is_settled) {
        Ok(patch.assuming(Some(super::WITHIN_BOUNDS)))
    } else if declared == Some(shape.len() - axes.len()) {
        Ok(patch.assuming(Some("An output keeps its declared rank when a dynamic length is 1.")))
    } else {
        Err(declined(
            "its rank depends on whether a dynamic length is 1",
            "Name the axes, as in `x.squeeze(1)`, or give --min-shapes in which that length is 2 or more.",
        ))
    }
}
