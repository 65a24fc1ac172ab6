use trtmend_ir::graph::Element;
use trtmend_operators::voxelize::{OPERATOR, Settings};

use crate::engine::{
    About, Context, Grade, NoPatch, Outcome, Patch, Phase, Rule, declined, mine_if,
};
use crate::rules::custom_nodes::convention::undecided;
use crate::rules::custom_nodes::reading::{as_declared, as_xyz};
use crate::rules::custom_nodes::{call, cut_to, is_claimed};

pub static RULE: Rule = Rule {
    about: About {
        name: "voxelization-node",
        grade: Grade::Exact,
        why: "TensorRT has no hard voxelization.",
        doc: "\
A node named `Voxelization`, `Voxelize`, `HardVoxelize` or `hard_voxelize`, in any domain, becomes the
Voxelize operator. Its attributes are named as in mmcv's module or in its Function, which has
`coors_range` and `max_points`. Any `deterministic` is met by the deterministic order.

With mmcv's three outputs (voxels, coordinates, points in each), they are cut to the voxels in use,
which needs TensorRT 8.5. With a fourth for that count, they keep their fixed size.

mmcv gives coordinates as z, y, x, and its forks as x, y, z under the same name and attributes. So
outside the `mmcv` domain, a node whose coordinates are read is declined with the `--map` for each,
unless it has the Voxelize operator's own mask.",
    },
    phase: Phase::Translate,
    repairs: &[],
    apply,
};

pub const NAMES: &[&str] = &["Voxelization", "Voxelize", "HardVoxelize", "hard_voxelize"];

const COORDINATES: [(&str, &str); 2] = [
    ("Voxelize,coords=zyx", "its coordinates are z, y, x, as in mmcv and spconv"),
    ("Voxelize,coords=xyz", "they are x, y, z, as in BEVFusion and several PointPillars forks"),
];

fn apply(cx: &Context) -> Outcome {
    mine_if(is_claimed(cx, &OPERATOR, NAMES.contains(&cx.op.as_str())))?;
    let spelled = |ours, theirs| if cx.attribute(theirs).is_some() { theirs } else { ours };
    let ours = Settings::NAMES;
    let names = [
        (ours.voxel_size, ours.voxel_size),
        (ours.point_cloud_range, spelled(ours.point_cloud_range, "coors_range")),
        (ours.max_num_points, spelled(ours.max_num_points, "max_points")),
        (ours.max_voxels, ours.max_voxels),
    ];
    cx.ignore(["deterministic"]);
    let attributes = names
        .into_iter()
        .filter_map(|(ours, theirs)| Some((ours, cx.attribute(theirs)?.to_contract()?)));
    // A second input might be a count of points, as in NVIDIA's plugin.
    if cx.inputs.len() > 1 && cx.element(1) != Some(Element::Bool) {
        return Err(misfit("its second input is not a bool mask"));
    }
    if cx.result(1).is_some_and(|coords| coords.rank() == Some(1)) {
        return Err(misfit("its second output is declared as a vector, not as coordinates"));
    }
    let inputs: Vec<_> = (0..cx.inputs.len()).map_while(|position| cx.b.input(position)).collect();
    let (mut outputs, what) = call(&OPERATOR, &inputs, attributes, cx)?;
    match (cx.outputs.len(), cx.rank(0)) {
        (4, _) => {}
        (3, Some(2)) => {
            cx.need_data_dependent_shapes()?;
            outputs = outputs[..3].iter().map(|&it| cut_to(cx, it, 0, outputs[3])).collect();
        }
        _ => return Err(misfit("it has neither four outputs, nor three for one cloud")),
    }
    let is_xyz = match cx.options.mapping(cx) {
        Some(mapping) => mapping.has_xyz_coords,
        None if cx.domain.split('.').next() == Some("mmcv") || !cx.needs(1) => false,
        // No library but ours takes a mask.
        None if cx.input(1).is_some() => false,
        None => return Err(undecided(cx, COORDINATES)),
    };
    if is_xyz {
        outputs[1] = as_xyz(outputs[1]);
    }
    let outputs = outputs.into_iter().zip(&cx.outputs).map(|(it, &old)| as_declared(it, old, cx));
    let order = if is_xyz { "x, y, z" } else { "z, y, x" };
    let meaning = format!(
        "{} is mmcv's hard voxelization: voxels, coordinates as {order}, then points in each.",
        cx.qualified_op()
    );
    Ok(Patch::new(outputs, what).assuming(Some(meaning)))
}

fn misfit(cause: &str) -> NoPatch {
    declined(
        cause,
        "Export it as `trtmend explain voxelization-node` describes, or say with --map which \
         `inputs` and `outputs` of Voxelize it has.",
    )
}
