//! Operators that pick or place elements by their positions.

use trtmend_ir::builder::Expr;
use trtmend_ir::graph::Element;
use trtmend_ir::infer::{FAR, axes_from_front};
use trtmend_ir::target::Feature;

use crate::engine::{
    Context, Evidence, Example, Harm, Outcome, Releases, Restriction, axis_of, malformed, rank_of,
};
use crate::rules::formulas::formulas;
use crate::rules::lower::data_dependent::Rows;
use crate::rules::lower::layout::{FLOAT_INPUT, sizes};

formulas! {
    name: "missing-indexing",
    grade: Exact,
    why: "The target lacks this way to pick or place elements.",
    doc: "Positions come from Range, and elements from Gather or Where, so lengths may be dynamic.",
    also: [
        DYNAMIC_EYE,
        COMPUTED_DEPTH,
        DYNAMIC_HARDMAX,
        UNUSUAL_TENSOR_SCATTER,
        GENERAL_PAD,
        WRAPPING_PAD,
        FLOAT_RANGE,
        FLOAT_RANGE_OF_INPUT,
        HALF_RANGE,
    ],
    "CenterCropPad" => center_crop_pad, "Gather, and Where for the padding";
    "EyeLike" => eye_like, "a comparison of rows with columns";
    "GatherElements" => gather_elements, "a Gather from the flattened data";
    "GatherND" => gather_nd, "a Gather from the flattened data";
    "Hardmax" => hardmax, "a comparison of ArgMax with the positions";
    "OneHot" => one_hot, "a comparison of the indices with a range";
    "Pad" => pad, "a Gather for each axis";
    "Range" => range, "an integer range, scaled";
    "ReverseSequence" => reverse_sequence, "a Gather of rows";
    "TensorScatter" => tensor_scatter, "a Gather from the update, where it applies";
    "Trilu" => trilu, "Where";
}

const DYNAMIC_EYE: Restriction = Restriction {
    name: "dynamic-eye",
    ops: &["EyeLike"],
    applies: |cx| cx.operand(0).and_then(|it| it.dims()).is_none(),
    harm: Harm::Rejected {
        cause: "TensorRT's EyeLike needs a static shape",
        remedy: "Compare two ranges instead.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (float[N, 3] x) => (float[N, 3] y) {
    y = EyeLike(x)
}",
    },
};

const COMPUTED_DEPTH: Restriction = Restriction {
    name: "computed-one-hot-depth",
    ops: &["OneHot"],
    applies: |cx| cx.operand(1).is_some_and(|depth| depth.constant().is_none()),
    harm: Harm::Rejected {
        cause: "TensorRT's OneHot needs a constant depth",
        remedy: "Compare the indices with a range instead.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (int64[2] x, float depth) => (float[2, ?] y)
<float[2] values = {0, 1}> {
    y = OneHot(x, depth, values)
}",
    },
};

const DYNAMIC_HARDMAX: Restriction = Restriction {
    name: "dynamic-hardmax",
    ops: &["Hardmax"],
    applies: |cx| {
        cx.rank(0) == Some(1)
            || cx
                .axis(-1)
                .zip(cx.shape(0))
                .is_some_and(|(axis, shape)| shape[axis].known().is_none())
    },
    harm: Harm::Rejected {
        cause: "TensorRT's Hardmax needs a static axis, and another beside it",
        remedy: "Compare ArgMax with a range instead.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (float[3] x) => (float[3] y) {
    y = Hardmax(x)
}",
    },
};

const UNUSUAL_TENSOR_SCATTER: Restriction = Restriction {
    name: "tensor-scatter-form",
    ops: &["TensorScatter"],
    applies: |cx| {
        cx.text("mode") == Some("circular") || cx.rank(0) != Some(4) || cx.axis(-2) != Some(2)
    },
    harm: Harm::Rejected {
        cause: "TensorRT's TensorScatter is linear, on the third of four axes",
        remedy: "Use ScatterND instead.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 24,
        graph: r"
g (float[1, 4, 2] cache, float[1, 1, 2] row, int64[1] at) => (float[1, 4, 2] y) {
    y = TensorScatter(cache, row, at)
}",
    },
};

const GENERAL_PAD: Restriction = Restriction {
    name: "pad-any-axis",
    ops: &["Pad"],
    applies: is_more_than_a_border,
    harm: Harm::Rejected {
        cause: "the target pads only the last two axes, with a fixed number of zeros",
        remedy: "Use Concat instead.",
    },
    releases: Releases::Without(Feature::PadAnyAxis),
    evidence: Evidence::Read("the parser of TensorRT 8.0"),
    example: Example {
        opset: 11,
        graph: r"
g (float[1, 1, 2] x) => (float[2, 1, 2] y)
<int64[6] pads = {1, 0, 0, 0, 0, 0}> {
    y = Pad(x, pads)
}",
    },
};

const WRAPPING_PAD: Restriction = Restriction {
    name: "wrapping-pad",
    ops: &["Pad"],
    applies: |cx| cx.text("mode") == Some("wrap"),
    harm: Harm::Rejected {
        cause: "the target does not pad by `wrap`",
        remedy: "Use Slice and Concat instead.",
    },
    releases: Releases::Without(Feature::WrapPad),
    evidence: Evidence::Read("the parser of TensorRT 9.3"),
    example: Example {
        opset: 19,
        graph: r#"
g (float[2] x) => (float[3] y)
<int64[2] pads = {1, 0}> {
    y = Pad <mode = "wrap"> (x, pads)
}"#,
    },
};

const FLOAT_RANGE: Restriction = Restriction {
    name: "float-range",
    ops: &["Range"],
    applies: |cx| cx.element(0).is_some_and(Element::is_float),
    harm: Harm::Rejected {
        cause: "the target's Range takes only integers",
        remedy: "Cast an integer range.",
    },
    releases: Releases::Without(Feature::FloatRange),
    evidence: Evidence::Read("the parser of TensorRT 8.2"),
    example: Example {
        opset: 11,
        graph: r"
g (float[N] x) => (float[?] y)
<float start = {0}, float step = {1}> {
    size = Size(x)
    end = Cast <to = 1> (size)
    y = Range(start, end, step)
}",
    },
};

const FLOAT_RANGE_OF_INPUT: Restriction = Restriction {
    name: "float-range-of-input",
    ops: &["Range"],
    applies: |cx| {
        cx.element(0).is_some_and(Element::is_float)
            && sizes(cx).any(|bound| FLOAT_INPUT.reaches(bound, cx))
    },
    harm: Harm::Rejected {
        cause: "it counts in floats between bounds that follow from an input's values",
        remedy: "Pass the count as an int64 input.",
    },
    releases: Releases::Without(Feature::SizeFromAnyLayer),
    evidence: Evidence::Read("the rules for shape tensors in TensorRT's developer guide"),
    example: Example {
        opset: 17,
        graph: r"
g (float start) => (float[?] y)
<float end = {5}, float step = {2}> {
    y = Range(start, end, step)
}",
    },
};

const HALF_RANGE: Restriction = Restriction {
    name: "half-range",
    ops: &["Range"],
    applies: |cx| matches!(cx.element(0), Some(Element::Float16 | Element::Bfloat16)),
    harm: Harm::Rejected {
        cause: "TensorRT's Range takes no 16-bit floats",
        remedy: "Cast an integer range.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 27,
        graph: r"
g (float16 end) => (float16[?] y)
<float zero = {0}, float half = {0.5}> {
    start = Cast <to = 10> (zero)
    step = Cast <to = 10> (half)
    y = Range(start, end, step)
}",
    },
};

fn is_more_than_a_border(cx: &Context) -> bool {
    let is_zero = cx.float("value").is_none_or(|value| value == 0.0)
        && cx.operand(2).is_none_or(|it| it.floats() == Some(vec![0.0]));
    let pads = cx.list("pads", 1).known().unwrap_or_default();
    let rank = pads.len() / 2;
    let is_border =
        rank >= 4 && (0..rank - 2).all(|axis| pads[axis] == 0 && pads[rank + axis] == 0);
    !(is_zero && is_border && cx.text("mode").is_none_or(|mode| mode == "constant"))
}

fn center_crop_pad(cx: &Context) -> Outcome {
    let ((input, rank), sizes) = (cx.ranked()?, cx.required(1)?.long());
    let axes = cx.axes(rank)?;
    let fitted = axes.into_iter().enumerate().fold(input.widened(), |x, (position, axis)| {
        let size = sizes.element(position);
        x.gather_or((axis, rank), size.range() + (x.length(axis) - size) / 2, x.literal(0.0))
    });
    cx.gives([fitted.cast_like(input)])
}

fn pad(cx: &Context) -> Outcome {
    let ((input, rank), b) = (cx.ranked()?, cx.b);
    let pads = cx.ints("pads").map_or_else(|| cx.required(1), |pads| Ok(b.ints(pads)))?;
    let axes = cx.list("axes", 3).or(0..rank as i64).and_then(|it| axes_from_front(&it, rank));
    let axes = axes.ok_or_else(|| malformed("its axes are not constant axes of its input"))?;
    if pads.fact().ints().is_some_and(|all| all.iter().all(|&it| it == 0)) {
        cx.ignore(["mode", "value"]);
        return cx.gives([input]);
    }
    let mut x = input.widened();
    let filler =
        b.input(2).map_or(x.literal(cx.float("value").unwrap_or(0.0).into()), Expr::widened);
    for (position, &axis) in axes.iter().enumerate() {
        let [before, after] = [position, axes.len() + position].map(|it| pads.element(it));
        if [before, after].iter().all(|count| count.fact().int() == Some(0)) {
            continue;
        }
        // Negative pads crop first, and only what is left is mirrored or wrapped.
        let first = (-before).max(0);
        let length = x.length(axis) - first + after.min(0);
        let offsets = (x.length(axis) + before + after).range() - before.max(0);
        let sources = match cx.text("mode").unwrap_or("constant") {
            "edge" => offsets.clamp(0, length - 1),
            "wrap" => (offsets + length * before.max(0)).remainder(length),
            "reflect" => {
                let period = (length * 2 - 2).max(1);
                let phase = offsets.abs().remainder(period);
                phase.min(period - phase)
            }
            _ => {
                x = x.gather_or((axis, rank), offsets + first, filler);
                continue;
            }
        };
        x = x.gather(axis as i64, sources + first);
    }
    cx.gives([x.cast_like(input)])
}

/// How far each element of the last two axes is above the diagonal.
fn diagonals(matrix: Expr, rank: usize) -> Expr {
    matrix.length(rank - 1).range() - matrix.length(rank - 2).range().unsqueeze(&[1])
}

fn eye_like(cx: &Context) -> Outcome {
    let input = cx.required(0)?;
    let eye = diagonals(input, 2).equal(cx.int("k").unwrap_or(0));
    let named = cx.int("dtype").and_then(Element::from_code);
    cx.gives([named.map_or_else(|| eye.cast_like(input), |element| eye.cast(element))])
}

fn trilu(cx: &Context) -> Outcome {
    let (_, rank) = cx.ranked()?;
    axis_of(-2, rank)?;
    let k = cx.b.input(1).unwrap_or_else(|| cx.b.scalar(0));
    let beyond = if cx.int("upper") == Some(0) { "Greater" } else { "Less" };
    cx.maps(|x| cx.b.select(diagonals(x, rank).binary(beyond, k), x.literal(0.0), x))
}

fn gather_elements(cx: &Context) -> Outcome {
    let ((data, rank), indices) = (cx.ranked()?, cx.required(1)?);
    let rows = Rows::of_elements(data, indices, axis_of(cx.int("axis").unwrap_or(0), rank)?, rank);
    cx.gives([data.ravel().gather(0, rows.row)])
}

fn gather_nd(cx: &Context) -> Outcome {
    let (data, rows) = (cx.required(0)?, Rows::of_tuples(cx, cx.b)?);
    let (shape, depth) = (data.shape(), rows.depth as i64);
    let flat = data.shaped(&[
        shape.part(0, 0, depth).reduce("ReduceProd", &[0], true),
        shape.part(0, depth, FAR),
    ]);
    cx.gives([flat.gather(0, rows.row)])
}

fn hardmax(cx: &Context) -> Outcome {
    let (input, rank) = cx.ranked()?;
    // Before opset 13 it works on all axes from `axis` on, as if they were one.
    let (x, axis, rank) = match cx.opset {
        ..13 => (input.flatten(cx.int("axis").unwrap_or(1)), 1, 2),
        _ => (input, axis_of(cx.int("axis").unwrap_or(-1), rank)?, rank),
    };
    let contest = match x.may_be_empty(axis) {
        true => x.with_spare((axis, rank), x.literal(f64::NEG_INFINITY)),
        false => x,
    };
    let is_largest = contest.place_of_largest(axis as i64).equal(x.positions(axis, rank));
    cx.gives([is_largest.cast_like(input).reshape(input.shape())])
}

fn one_hot(cx: &Context) -> Outcome {
    let ([indices, depth, values], b) = (cx.leading()?, cx.b);
    let (rank, depth) = (rank_of(indices)? + 1, depth.long().ravel());
    let axis = axis_of(cx.int("axis").unwrap_or(-1), rank)?;
    let indices = indices.long().unsqueeze(&[axis as i64]);
    let is_hot = indices.counted_from_front(depth).equal(depth.range().spread(axis, rank));
    let [off, on] = [0, 1].map(|it| values.widened().element(it));
    cx.gives([b.select(is_hot, on, off).cast_like(values)])
}

fn range(cx: &Context) -> Outcome {
    let [start, limit, delta] = cx.leading()?.map(|it| it.widened().item());
    let count = ((limit - start) / delta).unary("Ceil").long().max(0).unsqueeze(&[0]);
    cx.gives([(start + count.range().cast_like(start) * delta).cast_like(cx.required(0)?)])
}

fn reverse_sequence(cx: &Context) -> Outcome {
    let ([input, counts], b) = (cx.leading()?, cx.b);
    let time = usize::from(cx.int("time_axis") == Some(1));
    let (step, counts) = (input.positions(time, 2), counts.spread(1 - time, 2));
    let sources = b.select(step.less(counts), counts - step - 1, step);
    let rows = Rows::of_elements(input, sources, time, 2).row;
    cx.gives([input.flatten(2).gather(0, rows).reshape(input.shape())])
}

fn tensor_scatter(cx: &Context) -> Outcome {
    let ([cache, update], b) = (cx.leading()?, cx.b);
    let rank = rank_of(cache)?;
    let axis = axis_of(cx.int("axis").unwrap_or(-2), rank)?;
    let starts = b.input(2).map_or(b.ints(&[0]), Expr::long).spread(0, axis + 1);
    let mut sources = cache.length(axis).range() - starts;
    if cx.text("mode") == Some("circular") {
        sources = sources.modulo(cache.length(axis));
    }
    let is_written = sources.is_index_within(update.length(axis));
    let update = match update.may_be_empty(axis) {
        true => update.with_spare((axis, rank), update.zero()),
        false => update,
    };
    let nearest = b.select(is_written, sources, 0);
    let leading = b.concat(&cache.lengths(axis + 1));
    let rows = Rows::of_elements(update, nearest.expand(leading), axis, axis + 1).row;
    let written = update.flatten(axis as i64 + 1).gather(0, rows).reshape(cache.shape());
    let trailing: Vec<_> = (axis as i64 + 1..rank as i64).collect();
    cx.gives([b.select(is_written.unsqueeze(&trailing), written, cache)])
}
