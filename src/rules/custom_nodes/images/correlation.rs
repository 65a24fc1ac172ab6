use trtmend_ir::builder::Builder;
use trtmend_ir::infer::Site;
use trtmend_ops::Value;
use trtmend_ops::images::correlation::{
    DILATION, DILATION_PATCH, FLATTEN_PATCH, KERNEL_SIZE, NORMALIZE, PADDING, PATCH_SIZE, STRIDE,
};

use super::arguments::{integer, pair};
use crate::operators::images::correlation::IMPLEMENTATION;
use crate::report::Grade;
use crate::rules::custom_nodes::{is_claimed, refuse_other_attributes, replace};
use crate::rules::{About, Context, NoPatch, Outcome, Rule, declined, mine_if};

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
    repairs: &[],
    apply,
};

const NAMES: &[&str] =
    &["Correlation", "correlation", "MMCVCorrelation", "SpatialCorrelationSampler"];

type Settings = Vec<(&'static str, Value)>;

fn apply(site: &Site, b: &Builder, context: &Context) -> Outcome {
    mine_if(is_claimed(site, context, &IMPLEMENTATION, NAMES.contains(&site.op.as_str())))?;
    let has = |name| site.attribute(name).is_some();
    let (settings, library) = if site.inputs.len() != 2 {
        return Err(unknown_convention(format!("it has {} inputs, not 2", site.inputs.len())));
    } else if has("stride2") {
        (flownet(site)?, "FlowNet2's PyTorch extension")
    } else if has(PATCH_SIZE.name) {
        let patch = pair(site, PATCH_SIZE.name)?;
        (sampler(site, PATCH_SIZE.name, patch)?, "spatial-correlation-sampler on CUDA")
    } else if has("max_displacement") && has(DILATION_PATCH.name) {
        let patch = pair(site, "max_displacement")?.map(|steps| 2 * steps + 1);
        (sampler(site, "max_displacement", patch)?, "mmcv")
    } else {
        return Err(unknown_convention("its attributes do not tell whose it is".to_owned()));
    };
    let meaning = format!("{} is to give the results of {library}.", site.qualified_op());
    Ok(replace(&IMPLEMENTATION, settings, site, b, context)?.assuming(Some(meaning)))
}

fn flownet(site: &Site) -> Result<Settings, NoPatch> {
    let names = ["pad_size", "kernel_size", "max_displacement", "stride1", "stride2"];
    refuse_other_attributes(site, &[&names[..], &["corr_multiply"]].concat())?;
    let [pad, kernel, reach, stride, step] = names.map(|name| integer(site, name));
    let (pad, kernel, reach, stride, step) = (pad?, kernel?, reach?, stride?, step?);
    if site.attribute("corr_multiply").is_some() && site.int("corr_multiply") != Some(1) {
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
        (KERNEL_SIZE.name, kernel.into()),
        (PATCH_SIZE.name, (reach / step * 2 + 1).into()),
        (STRIDE.name, stride.into()),
        (PADDING.name, [before, before, after, after][..].into()),
        (DILATION_PATCH.name, step.into()),
        (NORMALIZE.name, 1.into()),
        (FLATTEN_PATCH.name, 1.into()),
    ])
}

/// The two libraries that differ only in how they give the patch's size.
fn sampler(site: &Site, patch_name: &str, patch: [i64; 2]) -> Result<Settings, NoPatch> {
    let names = [&KERNEL_SIZE, &STRIDE, &PADDING, &DILATION, &DILATION_PATCH].map(|it| it.name);
    refuse_other_attributes(site, &[&names[..], &[patch_name]].concat())?;
    let given = names.into_iter().map(|name| Ok((name, pair(site, name)?[..].into())));
    given.chain([Ok((PATCH_SIZE.name, patch[..].into()))]).collect()
}

fn unknown_convention(cause: String) -> NoPatch {
    declined(
        cause,
        "Export one library's arguments as attributes, as `trtmend explain correlation-node` lists \
         them, or give the operator's with --map.",
    )
}
