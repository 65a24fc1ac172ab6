use trtmend_contract::Value;
use trtmend_ir::infer::InferredNode;
use trtmend_operators::correlation::{OPERATOR, Settings};

use super::arguments::{integer, pair};
use crate::engine::{About, Context, Grade, NoPatch, Outcome, Phase, Rule, declined, mine_if};
use crate::rules::custom_nodes::{is_claimed, replace};

pub static RULE: Rule = Rule {
    about: About {
        name: "correlation-node",
        grade: Grade::ChangesRounding,
        why: "TensorRT has no correlation layer.",
        doc: "\
A node named `Correlation`, `correlation`, `MMCVCorrelation` or `SpatialCorrelationSampler`, in any
domain, becomes the Correlation operator. Its attributes tell whose it is, and all must be given.

| Library | Attributes | Result |
|---|---|---|
| FlowNet2, CerberusNet | `pad_size`, `kernel_size`, `max_displacement`, `stride1`, `stride2` | Means, with one axis of displacements |
| spatial-correlation-sampler | `kernel_size`, `patch_size`, `stride`, `padding`, `dilation`, `dilation_patch` | Sums, with two |
| mmcv | The same, with `max_displacement` for `patch_size` | Sums, with two |

FlowNet2's `kernel_size` must be odd, and its `corr_multiply`, if given, 1. Its windows are centred as
in its PyTorch extension, and hold zeros where that reads outside its buffer. An even `patch_size` is
centred as in the sampler's CUDA code, from which its CPU code differs if `dilation_patch` exceeds 1.",
    },
    phase: Phase::Translate,
    repairs: &[],
    apply,
};

pub const NAMES: &[&str] =
    &["Correlation", "correlation", "MMCVCorrelation", "SpatialCorrelationSampler"];

const OURS: Settings<&str> = Settings::NAMES;

type Given = Vec<(&'static str, Value)>;

fn apply(cx: &Context) -> Outcome {
    mine_if(is_claimed(cx, &OPERATOR, NAMES.contains(&cx.op.as_str())))?;
    let has = |name| cx.attribute(name).is_some();
    let (settings, library) = if cx.inputs.len() != 2 {
        return Err(unknown_convention(format!("it has {} inputs, not 2", cx.inputs.len())));
    } else if has("stride2") {
        (flownet(cx)?, "FlowNet2's PyTorch extension")
    } else if has(OURS.patch_size) {
        let patch = pair(cx, OURS.patch_size)?;
        (sampler(cx, patch)?, "spatial-correlation-sampler on CUDA")
    } else if has("max_displacement") && has(OURS.dilation_patch) {
        let patch = pair(cx, "max_displacement")?.map(|steps| 2 * steps + 1);
        (sampler(cx, patch)?, "mmcv")
    } else {
        return Err(unknown_convention("its attributes do not tell whose it is".to_owned()));
    };
    let meaning = format!("{} is to give the results of {library}.", cx.qualified_op());
    Ok(replace(&OPERATOR, settings, cx)?.assuming(Some(meaning)))
}

fn flownet(node: &InferredNode) -> Result<Given, NoPatch> {
    let names = ["pad_size", "kernel_size", "max_displacement", "stride1", "stride2"];
    let [pad, kernel, reach, stride, step] = names.map(|name| integer(node, name));
    let (pad, kernel, reach, stride, step) = (pad?, kernel?, reach?, stride?, step?);
    if node.attribute("corr_multiply").is_some() && node.int("corr_multiply") != Some(1) {
        return Err(declined(
            "its `corr_multiply` is not 1, which some libraries ignore and others take to subtract",
            "If the features are multiplied, export it as 1.",
        ));
    }
    if kernel % 2 == 0 || step == 0 {
        return Err(declined(
            "its `kernel_size` is even, or its `stride2` is 0",
            "Export the arguments that FlowNet2 is defined for.",
        ));
    }
    // The first window is centred on padded pixel `reach`, but the output's length allows for one
    // that starts there.
    let (before, after) = (pad - reach + kernel / 2, pad - reach - kernel / 2);
    Ok(vec![
        (OURS.kernel_size, kernel.into()),
        (OURS.patch_size, (reach / step * 2 + 1).into()),
        (OURS.stride, stride.into()),
        (OURS.padding, [before, before, after, after][..].into()),
        (OURS.dilation_patch, step.into()),
        (OURS.normalize, 1.into()),
        (OURS.flatten_patch, 1.into()),
    ])
}

/// The two libraries that differ only in how they give the patch's size.
fn sampler(node: &InferredNode, patch: [i64; 2]) -> Result<Given, NoPatch> {
    let names = [OURS.kernel_size, OURS.stride, OURS.padding, OURS.dilation, OURS.dilation_patch];
    let given = names.into_iter().map(|name| Ok((name, pair(node, name)?[..].into())));
    given.chain([Ok((OURS.patch_size, patch[..].into()))]).collect()
}

fn unknown_convention(cause: String) -> NoPatch {
    declined(
        cause,
        "Export one library's arguments as attributes, as `trtmend explain correlation-node` lists \
         them, or give the operator's with --map.",
    )
}
