use trtmend_operators::create_voxel_grid::{OPERATOR, Settings};

use crate::engine::{
    About, Context, Grade, NoPatch, Outcome, Patch, Phase, Rule, declined, mine_if,
};
use crate::rules::custom_nodes::{call, is_claimed, refuse_other_attributes};

pub static RULE: Rule = Rule {
    about: About {
        name: "pillar-scatter",
        grade: Grade::Exact,
        why: "TensorRT has no pillar scatter but a deprecated plugin for 64 channels.",
        doc: "\
A node named `PillarScatter`, `PillarScatterPlugin` or `PPScatterPlugin`, in any domain, becomes
CreateVoxelGrid. So does one with a `dense_shape` that `--map` names as that operator.

It has NVIDIA's signature: features (B, P, C), coordinates (B, P, 4) as frame, z, y, x, and counts (B)
give (B, C, H, W), where `dense_shape` is H, W. Rows from the count on are ignored, as are the frame
and z. Features (P, C) and coordinates (P, 4) are a batch of one.",
    },
    phase: Phase::Translate,
    repairs: &[],
    apply,
};

const NAMES: &[&str] = &["PillarScatter", "PillarScatterPlugin", "PPScatterPlugin"];
const DENSE_SHAPE: &str = "dense_shape";

fn apply(cx: &Context) -> Outcome {
    let b = cx.b;
    let by_name = NAMES.contains(&cx.op.as_str());
    mine_if(is_claimed(cx, &OPERATOR, by_name))?;
    mine_if(cx.attribute(Settings::NAMES.grid_shape).is_none())?;
    mine_if(by_name || cx.attribute(DENSE_SHAPE).is_some())?;
    refuse_other_attributes(cx, &[DENSE_SHAPE])?;
    let Some(grid_shape @ [_, _]) = cx.ints(DENSE_SHAPE) else {
        return Err(misfit("its `dense_shape` is not two integers"));
    };
    let (Some(features), Some(coords), Some(count), 3, 1) =
        (b.input(0), b.input(1), b.input(2), cx.inputs.len(), cx.outputs.len())
    else {
        return Err(misfit("it does not have three inputs and one output"));
    };
    let [features, coords] = [features, coords]
        .map(|it| if it.fact().rank() == Some(2) { it.unsqueeze(&[0]) } else { it });
    match coords.fact().shape.as_deref() {
        Some([_, _, columns]) if columns.known().is_none_or(|it| it == 4) => {}
        _ => return Err(misfit("its coordinates are not rows of four")),
    }

    let count = count.long().reshape(b.ints(&[-1, 1]));
    let is_used = coords.length(1).range().less(count).expand(coords.shape().part(0, 0, 2));
    let inputs = [features, coords.part(2, 2, 4), is_used, is_used];
    let attributes = [
        (Settings::NAMES.grid_shape, grid_shape.into()),
        (Settings::NAMES.channels_first, 1.into()),
        (Settings::NAMES.wrap_negative, 0.into()),
    ];
    let (outputs, what) = call(&OPERATOR, &inputs, attributes, cx)?;
    let meaning = format!(
        "{} is NVIDIA's pillar scatter: coordinates are frame, z, y, x, and each item of the batch \
         fills its own grid.",
        cx.qualified_op()
    );
    Ok(Patch::new(outputs, what).assuming(Some(meaning)))
}

fn misfit(cause: &str) -> NoPatch {
    declined(
        cause,
        "Export it as `trtmend explain pillar-scatter` describes, or as CreateVoxelGrid.",
    )
}
