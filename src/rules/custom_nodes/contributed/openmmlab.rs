//! The nodes that mmcv and mmdeploy export for plugins of their own.

use trtmend_ir::builder::Expr;
use trtmend_ir::graph::{Attribute, Node};
use trtmend_ir::infer::FAR;

use crate::engine::{Context, Outcome, malformed, rank_of};
use crate::rules::custom_nodes::cameras::two_stage::from_one_level;
use crate::rules::formulas::formulas;

formulas! {
    name: "openmmlab-operator",
    grade: ChangesRounding,
    why: "This node needs mmcv's or mmdeploy's plugin library.",
    doc: "Their sampling, correlation, deformable convolution and suppression have rules of their own.",
    "mmcv::MMCVCornerPool" => corner_pool, "a running maximum";
    "mmcv::MMCVRoiAlign" | "mmdeploy::MMCVRoiAlign" => |cx| roi_align(cx), "RoiAlign, or Gathers for a maximum";
    "mmdeploy::GatherTopk" => gather_top_k, "GatherND";
    "mmdeploy::Mark" => mark, "nothing";
    "mmdeploy::ScatterND" | "mmcv::ScatterND" => scatter, "the standard ScatterND";
    "mmdeploy::TRTBicubicInterpolate" => bicubic, "Resize";
    "mmdeploy::TRTInstanceNormalization" | "mmcv::MMCVInstanceNormalization" => instance_norm,
        "InstanceNormalization";
}

/// Its attributes only label the tensor, for cutting the model there.
fn mark(cx: &Context) -> Outcome {
    cx.ignore(cx.attributes.iter().map(|it| &it.name));
    cx.becomes(|[x]| x)
}

fn corner_pool(cx: &Context) -> Outcome {
    let input = cx.required(0)?;
    // Top, bottom, left and right.
    let mode = cx
        .int("mode")
        .filter(|mode| (0..4).contains(mode))
        .ok_or_else(|| malformed("its mode is not 0 to 3"))?;
    let axis = 2 + mode / 2;
    let flip = |x| if mode % 2 == 0 { Expr::reversed(x, axis) } else { x };
    cx.gives([flip(flip(input).running(axis as usize, 4, |a, b| a.max(b)))])
}

fn roi_align<'b>(cx: &Context<'b>) -> Outcome {
    let ([features, rois], b) = (cx.leading()?, cx.b);
    // ONNX takes the largest of a sample's four weighted corners, and mmcv the largest sample.
    match cx.text("mode").unwrap_or("avg") {
        "avg" => {}
        "max" => return from_one_level(cx, false),
        _ => return Err(malformed("`mode` is neither avg nor max")),
    }
    b.require_opset(16);
    let coordinates = if cx.flag("aligned") { "half_pixel" } else { "output_half_pixel" };
    let shared = ["output_height", "output_width", "sampling_ratio", "spatial_scale"];
    let attributes = cx.attributes.iter().filter(|it| shared.contains(&&*it.name)).cloned();
    let attributes =
        attributes.chain([Attribute::new("coordinate_transformation_mode", coordinates)]);
    let inputs = [features, rois.part(1, 1, FAR), rois.gather(1, b.scalar(0)).long()];
    cx.gives([b.op("RoiAlign", &inputs, attributes)])
}

fn gather_top_k(cx: &Context) -> Outcome {
    let [data, indices] = cx.leading()?;
    let batch_axes = rank_of(indices)?.saturating_sub(1) as i64;
    cx.b.require_opset(12);
    let inputs = [data, indices.long().unsqueeze(&[-1])];
    cx.gives([cx.b.op("GatherND", &inputs, [Attribute::new("batch_dims", batch_axes)])])
}

fn scatter(cx: &Context) -> Outcome {
    cx.becomes(|[data, indices, updates]| {
        data.builder.op("ScatterND", &[data, indices.long(), updates], [])
    })
}

fn bicubic(cx: &Context) -> Outcome {
    let (input, b) = (cx.required(0)?, cx.b);
    let Some(&[height, width]) = cx.floats("scale_factor") else {
        return Err(malformed("it needs two scale factors"));
    };
    let sizes = (input.shape().float() * b.floats(&[1.0, 1.0, height, width])).long();
    let coordinates = if cx.flag("align_corners") { "align_corners" } else { "half_pixel" };
    let settings = [("mode", "cubic"), ("coordinate_transformation_mode", coordinates)];
    b.require_opset(11);
    let inputs = [input, b.floats(&[]), b.floats(&[]), sizes];
    // This is the spelling of opset 11, which `outdated-node` brings up to date.
    let node = Node {
        op: "Resize".to_owned(),
        opset: 11,
        inputs: inputs.map(|input| Some(input.id)).into(),
        attributes: settings.map(|(name, text)| Attribute::new(name, text)).into(),
        ..Default::default()
    };
    cx.gives(b.node(node, 1))
}

fn instance_norm(cx: &Context) -> Outcome {
    let epsilon = cx.float("epsilon").map(|it| Attribute::new("epsilon", it));
    cx.gives([cx.b.op("InstanceNormalization", &cx.leading::<3>()?, epsilon)])
}
