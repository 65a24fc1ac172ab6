//! mmdeploy's suppression of rotated boxes.

use trtmend_ir::builder::Expr;
use trtmend_ir::graph::Attribute;
use trtmend_ir::graph::Element::Int32;
use trtmend_operators::rotated_nms::{MOST_BOXES, OPERATOR, Settings};

use crate::engine::{Context, NoPatch, Outcome, Patch, malformed};
use crate::rules::custom_nodes::call;
use crate::rules::formulas::formulas;

formulas! {
    name: "rotated-suppression",
    grade: ChangesRounding,
    why: "This node needs mmdeploy's plugin library.",
    doc: "\
Each class is suppressed on its own. A box with no area drops no other, where mmdeploy's TensorRT plugin
gives it an IoU of 1 with every box. `clip_boxes` is declined.",
    "mmdeploy::TRTBatchedRotatedNMS" | "mmdeploy::TRTBatchedBEVNMS" => |cx| batched(cx), "TopK and RotatedNms";
    "mmdeploy::NMSRotated" => |cx| listed(cx), "RotatedNms and NonZero";
}

/// The scores, with minus infinity for each that is not above the node's threshold.
fn candidates<'b>(cx: &Context<'b>, scores: Expr<'b>) -> Result<Expr<'b>, NoPatch> {
    let least =
        cx.float("score_threshold").ok_or_else(|| malformed("it has no `score_threshold`"))?;
    Ok(cx.b.select(scores.float().greater(least), scores.float(), f32::NEG_INFINITY))
}

fn suppress<'b>(
    cx: &Context<'b>,
    boxes: Expr<'b>,
    scores: Expr<'b>,
    most: i64,
) -> Result<(Expr<'b>, String), NoPatch> {
    let threshold =
        cx.float("iou_threshold").ok_or_else(|| malformed("it has no `iou_threshold`"))?;
    let attributes =
        [(Settings::NAMES.threshold, threshold.into()), (Settings::NAMES.max_boxes, most.into())];
    call(&OPERATOR, &[boxes, scores], attributes, cx)
        .map(|(outputs, what)| (outputs[0].long(), what))
}

/// The `count` best of each row, and where they are. Minus infinity makes up for any that it lacks.
fn best(scores: Expr, count: i64) -> [Expr; 2] {
    let b = scores.builder;
    let none =
        b.floats(&[f32::NEG_INFINITY]).expand(b.concat(&[scores.length(0), b.ints(&[count])]));
    b.require_opset(11);
    b.op_with_outputs(
        "TopK",
        &[b.join(1, &[scores, none]), b.ints(&[count])],
        [Attribute::new("axis", 1)],
    )
}

fn batched<'b>(cx: &Context<'b>) -> Outcome {
    let ([boxes, scores], b) = (cx.leading()?, cx.b);
    cx.ignore(["num_classes", "is_normalized", "return_index"]);
    cx.lacks(cx.flag("clip_boxes"), "`clip_boxes`")?;
    let (each, kept) = (cx.count("topk")?, cx.count("keep_topk")?);
    let [batch, count, classes] = [0, 1, 2].map(|axis| scores.length(axis));
    let is_background = classes.range().equal(cx.int("background_label_id").unwrap_or(-1));
    let scores = b.select(is_background, f32::NEG_INFINITY, candidates(cx, scores)?);
    let [scores, places] = best(scores.transpose(&[0, 2, 1]).flatten(2), each);

    // A box is shared by all classes, or there is one for each.
    let (group, kinds) = ((batch * classes).range().unsqueeze(&[1]), boxes.length(2));
    let numbers = group / classes * count + places;
    let (rows, spare) = (boxes.flatten(3), batch * count * kinds);
    let sources = b.select(
        places.less(count),
        numbers * kinds + group.remainder(classes).min(kinds - 1),
        spare,
    );
    let boxes = rows.gather_or((0, 2), sources, rows.zero());
    let most = each.min(kept);
    let (picks, what) = suppress(cx, boxes, scores, most)?;

    let picked = |all: Expr<'b>| all.gather_elements(1, picks.max(0));
    let by_item = |it: Expr<'b>| it.shaped(&[batch, classes * most]);
    let [scores, order] =
        best(by_item(b.select(picks.less(0), f32::NEG_INFINITY, picked(scores))), kept);
    let (is_found, order) = (scores.greater(f32::NEG_INFINITY), order.min(classes * most - 1));
    let chosen = |all: Expr<'b>| by_item(picked(all)).gather_elements(1, order);
    let found = rows.gather_or((0, 2), b.select(is_found, chosen(sources), spare), rows.zero());
    let scores = b.select(is_found, scores, 0.0).cast_like(rows).unsqueeze(&[2]);
    let [labels, indices] =
        [order / most, chosen(places)].map(|it| b.select(is_found, it, -1).cast(Int32));
    Ok(Patch::new(
        [b.join(2, &[found, scores]), labels, indices].into_iter().take(cx.outputs.len()),
        what,
    ))
}

fn listed<'b>(cx: &Context<'b>) -> Outcome {
    cx.need_data_dependent_shapes()?;
    let ([boxes, scores], b) = (cx.leading()?, cx.b);
    let (classes, groups) = (scores.length(1), scores.length(0) * scores.length(1));
    let most = boxes.length(1).fact().int().unwrap_or(MOST_BOXES.into()).max(1);
    let boxes = boxes.gather(0, groups.range() / classes.max(1));
    let (picks, what) = suppress(cx, boxes, candidates(cx, scores)?.flatten(2), most)?;
    let places = picks.greater(-1).ravel().unary("NonZero").squeeze(&[0]);
    let (group, classes) = (places / most, classes.max(1));
    Ok(Patch::new(
        [b.stack(1, &[group / classes, group.remainder(classes), picks.ravel().gather(0, places)])],
        what,
    ))
}
