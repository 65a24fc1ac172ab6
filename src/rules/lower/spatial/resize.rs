//! Resize by its definition, one axis after another.

use trtmend_ir::builder::Expr;
use trtmend_ir::graph::{Element, Node};
use trtmend_ir::infer::{Dim, InferredNode};
use trtmend_ir::target::Feature;

use super::resized_as_image;
use crate::engine::{
    Context, Evidence, Example, Harm, NoPatch, Origin, Outcome, Releases, Restriction, malformed,
};
use crate::rules::formulas::formulas;
use crate::rules::lower::RECURRENT;
use crate::rules::lower::layout::FLOAT_INPUT;

formulas! {
    name: "resize",
    grade: ChangesRounding,
    why: "The target's Resize lacks this mode.",
    doc: "\
This covers antialiasing, cropping, `half_pixel_symmetric`, kept aspect ratios, interpolation of
outer axes, integers and scales that come from an input. Sizes may be dynamic.

TensorRT-RTX also fails on a dynamic length after a Loop, an If or a recurrent layer, unless the tensor
has four axes. A Resize of fewer axes then stays a Resize, and gets axes of length 1.",
    also: [
        NEWER_OPTIONS, OUTER_AXES, INTEGERS, SCALES_FROM_INPUT, CUBIC, NEAREST_MODES, AFTER_CONTROL_FLOW
    ],
    "Resize" => resize, "a Gather of each position's neighbours, and their weighted sum";
}

const NEWER_OPTIONS: Restriction = Restriction {
    name: "resize-options",
    ops: &["Resize"],
    applies: |cx| {
        cx.flag("antialias")
            || matches!(coordinates(cx), "tf_crop_and_resize" | "half_pixel_symmetric")
            || keeps_aspect_ratio(cx)
            || coordinates(cx) == "tf_half_pixel_for_nn" && rounding(cx) != "round_prefer_floor"
    },
    harm: Harm::Rejected {
        cause: "TensorRT's Resize has no antialiasing, cropping, kept aspect ratio or such coordinates",
        remedy: BEFORE,
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 18,
        graph: r#"
g (float[1, 1, 2, 4] x) => (float[1, 1, 2, 2] y)
<float[4] scales = {1, 1, 1, 0.5}> {
    y = Resize <mode = "linear", antialias = 1> (x, "", scales)
}"#,
    },
};

const OUTER_AXES: Restriction = Restriction {
    name: "resize-outer-axis",
    ops: &["Resize"],
    applies: interpolates_outer_axis,
    harm: Harm::Rejected {
        cause: "TensorRT interpolates only the last three axes, or two if cubic",
        remedy: "Transpose the resized axes to the end.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r#"
g (float[2, 1, 1, 2] x) => (float[4, 1, 1, 2] y)
<float[4] scales = {2, 1, 1, 1}> {
    y = Resize <mode = "linear"> (x, "", scales)
}"#,
    },
};

const INTEGERS: Restriction = Restriction {
    name: "resize-integers",
    ops: &["Resize"],
    applies: |cx| cx.element(0).is_some_and(|it| it.is_index() || it == Element::Bool),
    harm: Harm::Rejected {
        cause: "TensorRT resizes only floats",
        remedy: "Cast to float32 first.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r#"
g (int32[1, 2] x) => (int32[1, 4] y)
<float[2] scales = {1, 2}> {
    y = Resize(x, "", scales)
}"#,
    },
};

const SCALES_FROM_INPUT: Restriction = Restriction {
    name: "resize-scales-from-input",
    ops: &["Resize"],
    applies: |cx| {
        cx.opset >= 11 && cx.input(2).is_some_and(|scales| FLOAT_INPUT.reaches(scales, cx))
    },
    harm: Harm::Rejected {
        cause: "TensorRT cannot take scales from an input's values",
        remedy: "Pass the sizes as an int64 input instead.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r#"
g (float[1, 2] x, float[2] scales) => (float[?, ?] y) {
    y = Resize(x, "", scales)
}"#,
    },
};

const CUBIC: Restriction = Restriction {
    name: "cubic-resize",
    ops: &["Resize"],
    applies: |cx| mode(cx) == "cubic",
    harm: Harm::Rejected { cause: "the target has no cubic Resize", remedy: BEFORE },
    releases: Releases::Without(Feature::CubicResize),
    evidence: Evidence::Read("the parser of TensorRT 8.4"),
    example: Example {
        opset: 13,
        graph: r#"
g (float[1, 1, 2, 2] x) => (float[1, 1, 2, 4] y)
<float[4] scales = {1, 1, 1, 2}> {
    y = Resize <mode = "cubic"> (x, "", scales)
}"#,
    },
};

const NEAREST_MODES: Restriction = Restriction {
    name: "resize-nearest-modes",
    ops: &["Resize"],
    applies: |cx| {
        cx.opset >= 11
            && mode(cx) == "nearest"
            && (coordinates(cx), rounding(cx)) != ("asymmetric", "floor")
    },
    harm: Harm::Rejected {
        cause: "the target's nearest Resize is only asymmetric, and rounds down",
        remedy: BEFORE,
    },
    releases: Releases::Without(Feature::ResizeModes),
    evidence: Evidence::Read("the parser of TensorRT 7.2"),
    example: Example {
        opset: 13,
        graph: r#"
g (float[1, 2] x) => (float[1, 3] y)
<float[2] scales = {1, 1.5}> {
    y = Resize(x, "", scales)
}"#,
    },
};

const AFTER_CONTROL_FLOW: Restriction = Restriction {
    name: "resize-after-control-flow",
    ops: &["Resize"],
    applies: follows_control_flow,
    harm: Harm::Rejected {
        cause: "it resizes a dynamic length of a tensor that follows from a Loop, an If or a recurrent layer, and is no image",
        remedy: "Give that axis a static length, or resize with four axes.",
    },
    releases: Releases::Without(Feature::ResizeAfterControlFlow),
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r#"
g (float[1, 2, N] x, bool flag) => (float[1, 2, ?] y)
<float[3] scales = {1, 1, 2}> {
    either = If(flag) <then_branch = t () => (a) { a = Abs(x) },
                       else_branch = e () => (b) { b = Relu(x) }>
    y = Resize(either, "", scales)
}"#,
    },
};

const BEFORE: &str = "Resize in another mode, or before the engine.";

fn mode(node: &Node) -> &str {
    node.text("mode").unwrap_or("nearest")
}

fn coordinates(node: &Node) -> &str {
    node.text("coordinate_transformation_mode").unwrap_or(if node.opset < 11 {
        "asymmetric"
    } else {
        "half_pixel"
    })
}

fn rounding(node: &Node) -> &str {
    node.text("nearest_mode").unwrap_or(if node.opset < 11 {
        "floor"
    } else {
        "round_prefer_floor"
    })
}

fn keeps_aspect_ratio(node: &InferredNode) -> bool {
    node.text("keep_aspect_ratio_policy").is_some_and(|it| it != "stretch")
}

/// The input's shape and the output's.
fn shapes<'a>(node: &'a InferredNode) -> Option<(&'a [Dim], &'a [Dim])> {
    node.shape(0).zip(node.result(0)?.shape.as_deref())
}

fn interpolates_outer_axis(cx: &Context) -> bool {
    let Some((input, output)) = shapes(cx) else { return false };
    let inner = if mode(cx) == "cubic" { 2 } else { 3 };
    let differs = |(a, b): (&Dim, &Dim)| (a - b).known().is_some_and(|gap| gap != 0);
    mode(cx) != "nearest" && input.iter().zip(output).rev().skip(inner).any(differs)
}

static CONTROL_FLOW: Origin = Origin {
    is: |_, node, _| {
        node.is_some_and(|it| it.has_subgraphs() || RECURRENT.contains(&it.standard_op()))
    },
    carries: |_, _, _| true,
};

fn follows_control_flow(cx: &Context) -> bool {
    let Some((value, (input, output))) = cx.input(0).zip(shapes(cx)) else { return false };
    input.len() != 4
        && input.iter().zip(output).any(|(from, to)| from != to && from.known().is_none())
        && CONTROL_FLOW.reaches(value, cx)
}

/// How one axis is resized. Each is a vector of one element.
struct Stretch<'b> {
    axis: usize,
    length: Expr<'b>,
    size: Expr<'b>,
    scale: Expr<'b>,
    /// Where a crop starts and ends, from 0 to 1.
    region: Option<[Expr<'b>; 2]>,
}

fn stretches<'b>(cx: &Context<'b>) -> Result<Vec<Stretch<'b>>, NoPatch> {
    let ((input, rank), b) = (cx.ranked()?, cx.b);
    let axes = cx.axes(rank)?;
    let given = |position| b.input(position).filter(|it| it.length(0).fact().int() != Some(0));
    let (scales, sizes) = (given(if cx.opset < 11 { 1 } else { 2 }), given(3));
    let region =
        if coordinates(cx) == "tf_crop_and_resize" { Some(cx.required(1)?.float()) } else { None };
    cx.lacks(
        region.is_some() && sizes.is_none(),
        "a crop by scales, about whose size runtimes disagree",
    )?;

    let mut stretches = Vec::new();
    for (position, &axis) in axes.iter().enumerate() {
        let length = input.length(axis);
        let (size, scale) = match (sizes, scales) {
            (Some(sizes), _) => {
                (sizes.element(position), sizes.element(position).float() / length.float())
            }
            (_, Some(scales)) => {
                let scale = entry(cx, scales, position);
                let is_kept = scale.fact().floats() == Some(vec![1.0]);
                (if is_kept { length } else { (length.float() * scale).long() }, scale)
            }
            _ => return Err(malformed("it has neither scales nor sizes")),
        };
        let region =
            region.map(|it| [position, axes.len() + position].map(|position| it.element(position)));
        stretches.push(Stretch { axis, length, size, scale, region });
    }
    if keeps_aspect_ratio(cx) && sizes.is_some() {
        let op =
            if cx.text("keep_aspect_ratio_policy") == Some("not_larger") { "Min" } else { "Max" };
        let common = stretches.iter().map(|it| it.scale).reduce(|a, b| a.binary(op, b));
        for stretch in &mut stretches {
            stretch.scale = common.unwrap_or(stretch.scale);
            stretch.size = (stretch.length.float() * stretch.scale + 0.5).long();
        }
    }
    let is_constant = |value: Expr, number| value.fact().floats() == Some(vec![number]);
    stretches.retain(|it| {
        let is_whole =
            it.region.is_none_or(|[start, end]| is_constant(start, 0.0) && is_constant(end, 1.0));
        let is_same = is_constant(it.scale, 1.0)
            || sizes.is_some()
                && !keeps_aspect_ratio(cx)
                && (it.size - it.length).fact().int() == Some(0);
        !(is_whole && is_same)
    });
    Ok(stretches)
}

/// One of the scales. Exporters join the constant ones to those that they compute.
fn entry<'b>(cx: &Context<'b>, scales: Expr<'b>, position: usize) -> Expr<'b> {
    let joined = cx.made_by(scales.id, "Concat");
    let leading =
        joined.and_then(|node| cx.b.fact(node.input(0)?).floats()?.get(position).copied());
    leading.map_or_else(|| scales.element(position), |scale| cx.b.floats(&[scale as f32]))
}

/// Where in the input these places of the output lie.
fn sources<'b>(node: &Node, stretch: &Stretch<'b>, places: Expr<'b>) -> Result<Expr<'b>, NoPatch> {
    let (b, scale, x) = (places.builder, stretch.scale, places.float());
    let (length, size) = (stretch.length.float(), stretch.size.float());
    let (half_pixel, is_single) = ((x + 0.5) / scale - 0.5, size.less(1.5));
    Ok(match (coordinates(node), stretch.region) {
        (_, Some([start, end])) => {
            let spread =
                start * (length - 1.0) + x * (end - start) * (length - 1.0) / (size - 1.0).max(1.0);
            b.select(is_single, (start + end) * 0.5 * (length - 1.0), spread)
        }
        ("half_pixel", _) => half_pixel,
        ("half_pixel_symmetric", _) => length * 0.5 * (1.0 - size / (scale * length)) + half_pixel,
        ("pytorch_half_pixel", _) => b.select(is_single, 0.0, half_pixel),
        ("tf_half_pixel_for_nn", _) => (x + 0.5) / scale,
        ("align_corners", _) => x * (length - 1.0) / (size - 1.0).max(1.0),
        ("asymmetric", _) => x / scale,
        (other, _) => return Err(malformed(&format!("`{other}` are no coordinates of ONNX's"))),
    })
}

fn nearest<'b>(node: &Node, source: Expr<'b>) -> Expr<'b> {
    match rounding(node) {
        "floor" => source.floor(),
        "ceil" => source.unary("Ceil"),
        "round_prefer_ceil" => (source + 0.5).floor(),
        _ => (source - 0.5).unary("Ceil"),
    }
}

/// The neighbours of each source and their weights, as (size, taps).
fn neighbours<'b>(node: &Node, stretch: &Stretch<'b>, source: Expr<'b>) -> [Expr<'b>; 2] {
    let (b, is_cubic) = (source.builder, mode(node) == "cubic");
    let narrowing = if node.flag("antialias") { stretch.scale.min(1.0) } else { b.floats(&[1.0]) };
    let reach = ((if is_cubic { 2.0 } else { 1.0 }) / narrowing).unary("Ceil").long();
    let source = source.unsqueeze(&[1]);
    let taps = source.floor().long() + ((reach * 2).range() - (reach - 1));
    let gap = (taps.float() - source).abs() * narrowing;
    let mut weights = (1.0 - gap).max(0.0);
    if is_cubic {
        let a = node.float("cubic_coeff_a").unwrap_or(-0.75);
        let (near, far) = (
            (gap * (a + 2.0) - (a + 3.0)) * gap * gap + 1.0,
            (((gap - 5.0) * gap + 8.0) * gap - 4.0) * a,
        );
        weights = b.select(gap.less(1.0), near, b.select(gap.less(2.0), far, 0.0));
    }
    let inside = taps.clamp(0, stretch.length - 1);
    if node.flag("exclude_outside") {
        weights = b.select(inside.equal(taps), weights, 0.0);
    }
    [inside, weights / weights.reduce("ReduceSum", &[1], true)]
}

fn interpolated<'b>(
    node: &Node,
    x: Expr<'b>,
    rank: usize,
    stretch: &Stretch<'b>,
    source: Expr<'b>,
) -> Expr<'b> {
    let axis = stretch.axis;
    if mode(node) == "nearest" {
        return x.gather(axis as i64, nearest(node, source).long().clamp(0, stretch.length - 1));
    }
    let [taps, weights] = neighbours(node, stretch, source);
    (x.gather(axis as i64, taps) * weights.cast_like(x).spread(axis, rank)).sum(axis as i64 + 1)
}

/// Whether [`at`] can compute the node, which is given sizes.
pub fn is_pointwise(node: &InferredNode) -> bool {
    let is_plain = matches!(
        coordinates(node),
        "align_corners" | "asymmetric" | "half_pixel" | "pytorch_half_pixel"
    );
    is_plain
        && !(node.flag("antialias") || keeps_aspect_ratio(node))
        && node.attribute("axes").is_none()
        && (mode(node) == "nearest" || node.element(0).is_some_and(Element::is_float))
}

/// Only these `places` of `x`, resized to `size` along `axis` of `rank`.
pub fn at<'b>(
    node: &Node,
    x: Expr<'b>,
    (axis, rank): (usize, usize),
    size: Expr<'b>,
    places: Expr<'b>,
) -> Expr<'b> {
    let length = x.length(axis);
    let stretch =
        Stretch { axis, length, size, scale: size.max(1).float() / length.float(), region: None };
    let source = sources(node, &stretch, places);
    source.map_or(x, |source| interpolated(node, x, rank, &stretch, source))
}

fn resize(cx: &Context) -> Outcome {
    if AFTER_CONTROL_FLOW.is_in(cx)
        && let Ok(patch) = resized_as_image(cx)
    {
        return Ok(patch);
    }
    let ((input, rank), b) = (cx.ranked()?, cx.b);
    let is_nearest = mode(cx) == "nearest";
    let is_float = input.widened().fact().element.is_none_or(Element::is_float);
    cx.lacks(!is_nearest && !is_float, "interpolated integers, which runtimes round differently")?;
    let (mut x, mut is_outside) = (input.widened(), None::<Expr>);
    for stretch in stretches(cx)? {
        let (axis, source) = (stretch.axis, sources(cx, &stretch, stretch.size.range())?);
        x = interpolated(cx, x, rank, &stretch, source);
        if stretch.region.is_some() {
            let here = source
                .less(0.0)
                .or(source.greater((stretch.length - 1).float()))
                .spread(axis, rank);
            is_outside = Some(is_outside.map_or(here, |earlier| earlier.or(here)));
        }
    }
    let filler = cx.float("extrapolation_value").unwrap_or(0.0).into();
    cx.gives([is_outside.map_or(x, |it| b.select(it, x.literal(filler), x)).cast_like(input)])
}
