use trtmend_ir::builder::Expr;
use trtmend_ir::infer::{FAR, List, REDUCTIONS, axes_from_front};
use trtmend_ir::target::Feature;

use super::{edited, repairs};
use crate::engine::{
    About, Context, Evidence, Example, Grade, Harm, Outcome, Patch, Releases, Restriction, axis_of,
    malformed,
};

repairs! {
    About {
        name: "newer-form",
        grade: Grade::Exact,
        why: "The target's parser is older than this attribute or input.",
        doc: "\
The node is written as earlier opsets had it. Shape's `start` and `end` become a Slice, and Split's
`num_outputs` a list of lengths. Pad and Resize get a number for every axis, and no `axes`. A reduction
over an empty list of axes loses the list, or goes if it does nothing.",
    },
    SHAPE_RANGE => slice_shape,
    UNEVEN_SPLIT => list_lengths,
    EMPTY_AXES => without_axes,
    PAD_AXES => pad_all_axes,
    RESIZE_AXES => resize_all_axes,
    SCALED_AXES => resize_all_axes,
}

const SHAPE_RANGE: Restriction = Restriction {
    name: "shape-range",
    ops: &["Shape"],
    applies: |cx| cx.flag("start") || cx.attribute("end").is_some(),
    harm: Harm::Wrong {
        cause: "the target ignores its `start` and `end`",
        remedy: "Slice the whole shape instead.",
    },
    releases: Releases::Without(Feature::Opset18Forms),
    evidence: Evidence::Read("the parsers of TensorRT 8.6 to 9.3"),
    example: Example {
        opset: 17,
        graph: r"
g (float[N, 3] x) => (int64[1] y) {
    y = Shape <end = 1> (x)
}",
    },
};

const UNEVEN_SPLIT: Restriction = Restriction {
    name: "uneven-split",
    ops: &["Split"],
    applies: |cx| {
        let length = || cx.shape(0)?[cx.axis(0)?].divide_exactly(&cx.int("num_outputs")?.into());
        cx.attribute("num_outputs").is_some() && length().is_none()
    },
    harm: Harm::Wrong {
        cause: "the target rounds the length of the parts down, and ONNX up",
        remedy: "Give the lengths as an input.",
    },
    releases: Releases::Without(Feature::Opset18Forms),
    evidence: Evidence::Read("the parsers of TensorRT 8.6 to 9.3"),
    example: Example {
        opset: 18,
        graph: r"
g (float[5] x) => (float[3] y, float[2] z) {
    y, z = Split <num_outputs = 2> (x)
}",
    },
};

const EMPTY_AXES: Restriction = Restriction {
    name: "empty-reduction-axes",
    ops: REDUCTIONS,
    applies: |cx| match cx.list("axes", 1) {
        List::Known(axes) => axes.is_empty(),
        List::Omitted => cx.flag("noop_with_empty_axes"),
        List::Unknown => false,
    },
    harm: Harm::Wrong {
        cause: "the target knows neither an empty list of axes nor `noop_with_empty_axes`",
        remedy: "List the axes, or remove the node.",
    },
    releases: Releases::Without(Feature::Opset18Forms),
    evidence: Evidence::Read("the parsers of TensorRT 8.6 to 9.3"),
    example: Example {
        opset: 18,
        graph: r"
g (float[2] x) => (float[2] y) {
    y = ReduceSum <noop_with_empty_axes = 1> (x)
}",
    },
};

const PAD_AXES: Restriction = Restriction {
    name: "pad-axes",
    ops: &["Pad"],
    applies: |cx| cx.input(3).is_some(),
    harm: Harm::Rejected {
        cause: "the target's Pad takes no axes",
        remedy: "Give pads for every axis.",
    },
    releases: Releases::Without(Feature::Opset18Forms),
    evidence: Evidence::Read("the parsers of TensorRT 8.5 to 9.3"),
    example: Example {
        opset: 18,
        graph: r#"
g (float[2, 2] x) => (float[2, 5] y)
<int64[2] pads = {1, 2}, int64[1] axes = {-1}> {
    y = Pad(x, pads, "", axes)
}"#,
    },
};

const RESIZE_AXES: Restriction = Restriction {
    name: "resize-axes",
    ops: &["Resize"],
    applies: names_some_axes,
    harm: Harm::Rejected {
        cause: "the target's Resize ignores `axes`",
        remedy: "Give a scale or a size for every axis.",
    },
    releases: Releases::Without(Feature::Opset18Forms),
    evidence: Evidence::Read("the parsers of TensorRT 8.6 to 9.3"),
    example: Example {
        opset: 18,
        graph: r#"
g (float[1, 1, 2, 2] x) => (float[1, 1, 4, 6] y)
<int64[2] sizes = {6, 4}> {
    y = Resize <axes = [3, 2]> (x, "", "", sizes)
}"#,
    },
};

const SCALED_AXES: Restriction = Restriction {
    name: "resize-axes-of-computed-scales",
    ops: &["Resize"],
    applies: |cx| {
        names_some_axes(cx)
            && cx.input(3).is_none()
            && cx.operand(2).is_some_and(|it| !it.is_stored())
    },
    harm: Harm::Rejected {
        cause: "TensorRT's Resize takes `axes` only with stored scales",
        remedy: "Give a scale for every axis.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 18,
        graph: r#"
g (float[1, 1, 2, 2] x, float[N] z) => (float[1, 1, 2, ?] y) {
    length = Shape(z)
    scale = Cast <to = 1> (length)
    y = Resize <axes = [3]> (x, "", scale)
}"#,
    },
};

fn slice_shape(cx: &Context) -> Outcome {
    let (start, end) = (cx.int("start").unwrap_or(0), cx.int("end").unwrap_or(FAR));
    Ok(Patch::new(
        [cx.required(0)?.shape().part(0, start, end)],
        "became a Slice of the whole shape",
    ))
}

fn list_lengths(cx: &Context) -> Outcome {
    let ((input, rank), count) = (cx.ranked()?, cx.outputs.len());
    let length = input.length(axis_of(cx.int("axis").unwrap_or(0), rank)?);
    let others = count as i64 - 1;
    let each = (length + others) / (others + 1);
    let lengths = cx.b.concat(&[vec![each; count - 1], vec![length - each * others]].concat());
    edited(cx, "now lists the lengths of its parts", |node| {
        node.remove_attribute("num_outputs");
        node.inputs = vec![Some(input.id), Some(lengths.id)];
    })
}

fn without_axes(cx: &Context) -> Outcome {
    if !cx.flag("noop_with_empty_axes") {
        return edited(cx, "lost its empty list of axes", |node| {
            node.remove_attribute("axes");
            node.inputs.truncate(1);
        });
    }
    // ReduceL1 and the like still apply their function to each element.
    let each = cx.required(0)?.unsqueeze(&[0]).reduce(&cx.op, &[0], false);
    Ok(Patch::new([each], "now reduces an added axis of one element"))
}

/// One element for each of `rank` axes: from `given` for those in `axes`, else from `others`.
fn for_every_axis<'b>(given: Expr<'b>, axes: &[usize], others: Expr<'b>, rank: usize) -> Expr<'b> {
    let source = |axis| axes.iter().position(|&it| it == axis).map_or(axis, |it| rank + it) as i64;
    let b = given.builder;
    b.concat(&[others, given]).gather(0, b.ints(&(0..rank).map(source).collect::<Vec<_>>()))
}

fn pad_all_axes(cx: &Context) -> Outcome {
    let ((_, rank), pads, b) = (cx.ranked()?, cx.required(1)?, cx.b);
    let axes = cx.list("axes", 3).known().and_then(|it| axes_from_front(&it, rank));
    let axes = axes.ok_or_else(|| malformed("its axes are not constant axes of its input"))?;
    let ends: Vec<_> = axes.iter().copied().chain(axes.iter().map(|axis| rank + axis)).collect();
    let pads = for_every_axis(pads, &ends, b.ints(&vec![0; 2 * rank]), 2 * rank);
    edited(cx, "now has pads for every axis", |node| {
        node.inputs[1] = Some(pads.id);
        node.inputs.truncate(if node.input(2).is_some() { 3 } else { 2 });
    })
}

fn names_some_axes(cx: &Context) -> bool {
    let is_all =
        |axes: &[i64]| cx.rank(0).is_some_and(|rank| axes.iter().copied().eq(0..rank as i64));
    cx.ints("axes").is_some_and(|axes| !is_all(axes))
}

fn resize_all_axes(cx: &Context) -> Outcome {
    let ((input, rank), b) = (cx.ranked()?, cx.b);
    let (position, others) = match cx.input(3) {
        Some(_) => (3, input.shape()),
        None => (2, b.floats(&vec![1.0; rank])),
    };
    let all = for_every_axis(cx.required(position)?, &cx.axes(rank)?, others, rank);
    edited(cx, "now has a scale or a size for every axis", |node| {
        node.remove_attribute("axes");
        // Only cropping reads the region, and `resize` has written that out.
        (node.inputs[1], node.inputs[position]) = (None, Some(all.id));
    })
}
