use trtmend_operators::create_voxel_grid::{OPERATOR, Settings};

use crate::engine::{
    About, Context, Grade, NoPatch, Outcome, Patch, Phase, Rule, declined, mine_if,
};
use crate::rules::custom_nodes::convention::undecided;
use crate::rules::custom_nodes::{NVIDIA_PLUGINS, call, is_claimed};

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
and z.

Features (P, C) and coordinates (P, 4) may list the pillars of several frames, each of which fills
the grid that its first column names. The number of frames is the declared length of the result's first
axis, or `frames` in `--map`. With neither, only NVIDIA's two names are taken as one frame.",
    },
    phase: Phase::Translate,
    repairs: &[],
    apply,
};

pub const NAMES: &[&str] = &["PillarScatter", "PillarScatterPlugin", "PPScatterPlugin"];
const DENSE_SHAPE: &str = "dense_shape";

fn apply(cx: &Context) -> Outcome {
    let b = cx.b;
    let by_name = NAMES.contains(&cx.op.as_str());
    mine_if(is_claimed(cx, &OPERATOR, by_name))?;
    mine_if(cx.attribute(Settings::NAMES.grid_shape).is_none())?;
    mine_if(by_name || cx.attribute(DENSE_SHAPE).is_some())?;
    let Some(grid_shape @ [_, _]) = cx.ints(DENSE_SHAPE) else {
        return Err(misfit("its `dense_shape` is not two integers"));
    };
    let (Some(features), Some(coords), Some(count), 3, 1) =
        (b.input(0), b.input(1), b.input(2), cx.inputs.len(), cx.outputs.len())
    else {
        return Err(misfit("it does not have three inputs and one output"));
    };
    let frames = if coords.fact().rank() == Some(2) { frames_in_list(cx)? } else { 1 };
    if coords.fact().rank() == Some(2)
        && count.fact().dims().is_some_and(|it| it.iter().any(|&it| it != 1))
    {
        return Err(misfit("it has several counts for one list of pillars"));
    }
    let [features, coords] = [features, coords]
        .map(|it| if it.fact().rank() == Some(2) { it.unsqueeze(&[0]) } else { it });
    match coords.fact().shape.as_deref() {
        Some([_, _, columns]) if columns.known().is_none_or(|it| it == 4) => {}
        _ => return Err(misfit("its coordinates are not rows of four")),
    }

    let count = count.long().reshape(b.ints(&[-1, 1]));
    let is_used = coords.length(1).range().less(count).expand(coords.shape().part(0, 0, 2));
    let (cells, grid_shape) = match frames {
        1 => (coords.part(2, 2, 4), grid_shape.to_vec()),
        _ => (coords.gather(2, b.ints(&[0, 2, 3])), [&[frames], grid_shape].concat()),
    };
    let attributes = [
        (Settings::NAMES.grid_shape, grid_shape[..].into()),
        (Settings::NAMES.channels_first, 1.into()),
        (Settings::NAMES.wrap_negative, 0.into()),
    ];
    let (outputs, what) = call(&OPERATOR, &[features, cells, is_used, is_used], attributes, cx)?;
    let (grids, each) = match frames {
        1 => (outputs[0], "item of the batch"),
        _ => (outputs[0].squeeze(&[0]).transpose(&[1, 0, 2, 3]), "frame"),
    };
    let meaning = format!(
        "{} is NVIDIA's pillar scatter: coordinates are frame, z, y, x, and each {each} fills its own grid.",
        cx.qualified_op()
    );
    Ok(Patch::new([grids], what).assuming(Some(meaning)))
}

fn frames_in_list(cx: &Context) -> Result<i64, NoPatch> {
    let mapping = cx.options.mapping(cx);
    let declared = || {
        let shape = cx.b.declared(cx.output(0)?).shape.filter(|shape| shape.len() == 4)?;
        shape[0]
    };
    let is_one = mapping.is_some() || NVIDIA_PLUGINS.contains(&&*cx.op);
    mapping.and_then(|it| it.frames).or_else(declared).or(is_one.then_some(1)).ok_or_else(|| {
        let choices = [
            ("CreateVoxelGrid,frames=1", "all its pillars fill one grid"),
            (
                "CreateVoxelGrid,frames=2",
                "their first column chooses among 2 grids, and likewise for more",
            ),
        ];
        undecided(cx, choices)
    })
}

fn misfit(cause: &str) -> NoPatch {
    declined(
        cause,
        "Export it as `trtmend explain pillar-scatter` describes, or as CreateVoxelGrid.",
    )
}
