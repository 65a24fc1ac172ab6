//! The operators that end a detector.

use trtmend_ir::builder::Expr;
use trtmend_ir::graph::Element;
use trtmend_ir::infer::Dim;
use trtmend_ir::target::Feature;
use trtmend_operators::common::rows::with_zero_row;
use trtmend_sdk::Route;

use super::selection::places_of;
use super::suppression::{Candidates, spans};
use crate::engine::{
    Context, Evidence, Example, Harm, NoPatch, Outcome, Releases, Restriction, malformed, mine_if,
    rank_of,
};
use crate::rules::formulas::formulas;

formulas! {
    name: "suppression",
    grade: ChangesRounding,
    why: "The target has no layer or plugin for this non-maximum suppression.",
    doc: "\
A Loop picks the best box that is left and drops those that overlap it, until none is left or the
outputs are full. Of equal scores the first wins. `EfficientNMS_TRT` stays wherever plugins are
allowed; unlike that plugin, the Loop considers every candidate, however many there are.
`BatchedNMS_TRT` stays likewise, but only before TensorRT 11, which has dropped it.
TensorRT's own layer considers 5000, so it stays only where the shapes allow no more.",
    also: [MANY_CANDIDATES],
    "NonMaxSuppression" => standard, "that Loop for every batch and class at once";
    "mmcv::NonMaxSuppression" => mmcv, "the same for one list of boxes";
    "EfficientNMS_TRT" | "TRT::EfficientNMS_TRT" | "trt.plugins::EfficientNMS_TRT" => |cx| efficient(cx),
        "that Loop over all classes";
    "BatchedNMS_TRT" | "TRT::BatchedNMS_TRT" | "trt.plugins::BatchedNMS_TRT" | "BatchedNMSDynamic_TRT" | "TRT::BatchedNMSDynamic_TRT"
        | "trt.plugins::BatchedNMSDynamic_TRT" => |cx| nvidia(cx), "that Loop over each class's `topK` best";
    "mmdeploy::TRTBatchedNMS" => |cx| batched(cx), "that Loop over each class's `topk` best";
}

const MANY_CANDIDATES: Restriction = Restriction {
    name: "many-suppression-candidates",
    ops: &["NonMaxSuppression"],
    applies: |cx| {
        let most = || Some(Dim::product(cx.shape(1)?.get(1..)?).stated_range().1);
        most().is_none_or(|candidates| candidates > MOST_CANDIDATES)
    },
    harm: Harm::Wrong {
        cause: "an image may have more than 5000 pairs of a box and a class, and TensorRT's layer \
                considers only the best 5000",
        remedy: "Keep the best 5000 with TopK first, or give --max-shapes that allow no more.",
    },
    releases: Releases::All,
    evidence: Evidence::Read("`INMSLayer` in NvInfer.h"),
    example: Example {
        opset: 17,
        graph: r"
g (float[1, 2501, 4] boxes, float[1, 2, 2501] scores) => (int64[?, 3] y)
<int64[1] most = {3}> {
    y = NonMaxSuppression(boxes, scores, most)
}",
    },
};

/// The devices whose limit is 2000 run no release that has the layer.
const MOST_CANDIDATES: i64 = 5000;

fn standard(cx: &Context) -> Outcome {
    cx.need_data_dependent_shapes()?;
    let ([boxes, scores], b) = (cx.leading()?, cx.b);
    let (classes, count) = (scores.length(1), scores.length(2));
    let groups = scores.length(0) * classes;
    let scores = scores.float().shaped(&[groups, count]);
    let boxes = boxes.gather(0, groups.range() / classes);
    let is_live = b.input(4).map_or_else(|| b.truth(true), |least| scores.greater(least.item()));
    let candidates = Candidates {
        spans: spans(boxes, cx.flag("center_point_box")),
        scores,
        is_live,
        labels: None,
        margins: [0.0; 2],
    };
    let slots = b.input(2).map_or_else(|| b.ints(&[0]), |most| most.ravel().clamp(0, count));
    let threshold = b.input(3).map_or_else(|| b.scalar(0.0), Expr::item);
    let picks = candidates.pick(slots, |overlap| overlap.greater(threshold)).ravel();
    let group = picks.length(0).range() / slots.max(1);
    let rows = b.stack(1, &[group / classes, group.remainder(classes), picks]);
    cx.gives([rows.gather(0, places_of(picks.greater(-1)))])
}

fn mmcv(cx: &Context) -> Outcome {
    cx.need_data_dependent_shapes()?;
    let [boxes, scores] = cx.leading()?;
    cx.lacks(rank_of(boxes)? != 2 || cx.inputs.len() > 2, "a batch of boxes")?;
    let offset = cx.int("offset").unwrap_or(0) as f32;
    let spans = spans(boxes, false).map(|[least, most]| [least, most + offset]);
    let scores = scores.float().unsqueeze(&[0]);
    // mmcv applies these two limits only if they are positive.
    let least = cx.float("score_threshold").filter(|&least| least > 0.0);
    let is_live = least.map_or_else(|| cx.b.truth(true), |least| scores.greater(least));
    let most = cx.int("max_num").filter(|&most| most > 0);
    let slots = most.map_or(boxes.length(0), |most| boxes.length(0).min(most));
    let threshold = setting(cx, "iou_threshold")?;
    let picks = Candidates { spans, scores, is_live, labels: None, margins: [0.0; 2] }
        .pick(slots, |it| it.at_least(threshold));
    cx.gives([picks.ravel().gather(0, places_of(picks.ravel().greater(-1)))])
}

fn setting(cx: &Context, name: &str) -> Result<f32, NoPatch> {
    cx.float(name).ok_or_else(|| malformed(&format!("it has no `{name}`")))
}

/// The picks of each image, as (batch, slots). Where there is none, the box and the score are 0.
struct Detections<'b> {
    exists: Expr<'b>,
    /// Along a last axis of 4: the least x and y, then the most.
    boxes: Expr<'b>,
    scores: Expr<'b>,
    labels: Expr<'b>,
    /// The position among the input's boxes.
    anchors: Expr<'b>,
}

/// Suppresses among (batch, anchors, classes) `scores`, of which those that `is_live` take part.
fn detect<'b>(
    cx: &Context<'b>,
    [boxes, scores, is_live]: [Expr<'b>; 3],
    [background, slots]: [i64; 2],
    margins: [f32; 2],
    overlaps: impl Fn(Expr<'b>) -> Expr<'b>,
) -> Result<Detections<'b>, NoPatch> {
    let (b, classes) = (cx.b, scores.length(2));
    let boxes = if rank_of(boxes)? == 3 { boxes.unsqueeze(&[2]) } else { boxes };
    let spans = spans(boxes, cx.flag("box_coding"))
        .map(|span| span.map(|it| it.expand(scores.shape()).flatten(1)));
    let labels = (scores.length(1) * classes).range().remainder(classes);
    let candidates = Candidates {
        spans,
        scores: scores.flatten(1),
        is_live: is_live.flatten(1).and(!labels.equal(background)),
        labels: (!cx.flag("class_agnostic")).then_some(labels),
        margins,
    };
    let picks = candidates.pick(b.ints(&[slots]), overlaps);
    let (exists, picks) = (picks.greater(-1), picks.max(0));
    let picked = |it: Expr<'b>| {
        let it = if it.may_be_empty(1) { it.with_spare((1, 2), it.zero()) } else { it };
        b.select(exists, it.gather_elements(1, picks), 0.0)
    };
    let [[left, right], [top, bottom]] = spans;
    Ok(Detections {
        exists,
        boxes: b.stack(2, &[left, top, right, bottom].map(picked)),
        scores: picked(candidates.scores),
        labels: picks.remainder(classes),
        anchors: picks / classes,
    })
}

/// Boxes from their offsets to `anchors`, in the same coding.
fn decoded<'b>(cx: &Context<'b>, boxes: Expr<'b>, anchors: Expr<'b>) -> Result<Expr<'b>, NoPatch> {
    let anchors = if rank_of(boxes)? == 4 { anchors.unsqueeze(&[2]) } else { anchors };
    let [[first, second], [origin, other]] =
        [boxes, anchors].map(|it| [0, 2].map(|at| it.float().part(-1, at, at + 2)));
    let halves = match cx.flag("box_coding") {
        true => [first * other + origin, second.unary("Exp") * other],
        false => [first.min(second) + origin.min(other), first.max(second) + origin.max(other)],
    };
    Ok(cx.b.join(rank_of(boxes)? as i64 - 1, &halves))
}

fn efficient<'b>(cx: &Context<'b>) -> Outcome {
    mine_if(cx.options.route() == Route::StandardOperators)?;
    let [boxes, given] = cx.leading()?;
    let corners = cx.b.input(2).map_or(Ok(boxes), |anchors| decoded(cx, boxes, anchors))?;
    let scores = given.float().shaped(&given.lengths(3));
    let scores = if cx.flag("score_activation") { scores.unary("Sigmoid") } else { scores };
    let (is_live, threshold) =
        (scores.at_least(setting(cx, "score_threshold")?), setting(cx, "iou_threshold")?);
    let background =
        cx.int("background_class").or_else(|| cx.ints("background_class")?.first().copied());
    let limits = [background.unwrap_or(-1), cx.count("max_output_boxes")?];
    let found = detect(cx, [corners, scores, is_live], limits, [0.0; 2], |overlap| {
        overlap.at_least(threshold)
    })?;
    let count = found.exists.cast(Element::Int32).reduce("ReduceSum", &[1], true);
    cx.gives([
        count,
        found.boxes.cast_like(boxes),
        found.scores.cast_like(given),
        found.labels.cast(Element::Int32),
    ])
}

/// Suppresses among the best of each class. The names are those of the two thresholds, the
/// background, the candidates of a class and the outputs.
fn detect_among_best<'b>(
    cx: &Context<'b>,
    names: [&str; 5],
    margins: [f32; 2],
) -> Result<Detections<'b>, NoPatch> {
    let ([boxes, given], b) = (cx.leading()?, cx.b);
    let [least_score, overlap, background, candidates, outputs] = names;
    let scores = given.float().shaped(&given.lengths(3));
    let mut is_live = scores.greater(setting(cx, least_score)?);
    let most = cx.count(candidates)?;
    if scores.length(1).fact().int().is_none_or(|anchors| anchors > most) {
        // With `most` more that cannot win, K is a constant.
        let padded = (-scores).padded((1, 3), [b.ints(&[0]), b.ints(&[most])], f64::INFINITY);
        let [best, _] = padded.least(1, b.ints(&[most]));
        is_live = is_live.and(scores.at_least(-best.part(1, most - 1, most)));
    }
    let (threshold, limits) =
        (setting(cx, overlap)?, [cx.int(background).unwrap_or(-1), cx.count(outputs)?]);
    detect(cx, [boxes, scores, is_live], limits, margins, |overlap| overlap.greater(threshold))
}

fn nvidia<'b>(cx: &Context<'b>) -> Outcome {
    mine_if(
        cx.options.route() == Route::StandardOperators
            || cx.options.target.has(Feature::FewerPlugins),
    )?;
    let ([boxes, scores], b) = (cx.leading()?, cx.b);
    // The shapes tell the first two, and the bits only speed up a sort.
    cx.ignore(["numClasses", "shareLocation", "scoreBits"]);
    let in_pixels =
        cx.int("isNormalized").ok_or_else(|| malformed("it has no `isNormalized`"))? == 0;
    let margins = [true, cx.int("caffeSemantics") != Some(0)].map(|it| f32::from(it && in_pixels));
    let names = ["scoreThreshold", "iouThreshold", "backgroundLabelId", "topK", "keepTopK"];
    let found = detect_among_best(cx, names, margins)?;

    // Unlike the others, this plugin returns the corners in the order that they came in.
    let (kinds, rows) = (boxes.length(2), boxes.float().flatten(3));
    let anchors = boxes.length(0).range().unsqueeze(&[1]) * boxes.length(1) + found.anchors;
    let places =
        b.select(found.exists, anchors * kinds + found.labels.min(kinds - 1), rows.length(0));
    let corners = with_zero_row(b, rows).gather(0, places);
    let corners = if cx.int("clipBoxes") != Some(0) { corners.clamp(0.0, 1.0) } else { corners };
    let declared = cx.output(0).and_then(|it| b.declared(it).shape);
    let has_column = declared.map_or(cx.op.contains("Dynamic"), |it| it.len() == 2);
    cx.gives([
        found.exists.cast(Element::Int32).reduce("ReduceSum", &[1], has_column),
        corners.cast_like(boxes),
        found.scores.cast_like(scores),
        b.select(found.exists, found.labels, -1).cast_like(boxes),
    ])
}

fn batched<'b>(cx: &Context<'b>) -> Outcome {
    let ([boxes, scores], b) = (cx.leading()?, cx.b);
    // The shapes tell the classes and the outputs, and mmdeploy measures all boxes alike.
    cx.ignore(["num_classes", "return_index", "is_normalized"]);
    let names = ["score_threshold", "iou_threshold", "background_label_id", "topk", "keep_topk"];
    let found = detect_among_best(cx, names, [0.0; 2])?;
    let corners = if cx.flag("clip_boxes") { found.boxes.clamp(0.0, 1.0) } else { found.boxes };
    let or_none = |it| b.select(found.exists, it, -1).cast(Element::Int32);
    // Boxes that each class has for itself are numbered class by class.
    let index = found.anchors + found.labels.min(boxes.length(2) - 1) * scores.length(1);
    let detections = b.join(2, &[corners, found.scores.unsqueeze(&[2])]).cast_like(boxes);
    cx.gives([detections, or_none(found.labels), or_none(index)])
}
