//! The same node in another element type.

use trtmend_ir::builder::Expr;
use trtmend_ir::graph::Element;

use super::{between, same, spelling};
use crate::engine::NoPatch::NotMine;
use crate::engine::{Context, Evidence, Example, Harm, Outcome, Releases, Restriction, mine_if};

spelling! {
    FLOAT32, "16-bit-layer", ChangesRounding, in_float32,
    "The builder has no layer for this node in float16 or bfloat16.",
    "The node computes in float32, between Casts.",
    repairs: [LAYER_WITHOUT_16_BITS, GRID_OF_ANOTHER_TYPE]
}

spelling! {
    WIDER, "narrow-layer", Exact, widened,
    "The builder has no layer for this node in bool or int32.",
    "An operator that only moves or compares elements takes bools as int32, and int32 as int64."
}

spelling! {
    INDICES, "index-type", Exact, other_indices,
    "The builder fails on indices of this type.",
    "Gather, GatherElements and ScatterElements get int32 indices for int64 ones, and the reverse.
Both count every element of an axis that TensorRT can have."
}

const LAYER_WITHOUT_16_BITS: Restriction = Restriction {
    name: "layer-without-16-bits",
    ops: &["Celu", "ConvTranspose"],
    applies: |cx| match cx.element(0) {
        Some(Element::Bfloat16) => true,
        Some(Element::Float16) => cx.op == "Celu",
        _ => false,
    },
    harm: Harm::Rejected {
        cause: "TensorRT has no such layer for this 16-bit type",
        remedy: "Cast its inputs to float32.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 22,
        graph: r"
g (float[1, 1, 2, 2] x) => (float[1, 1, 2, 2] y)
<float[1, 1, 1, 1] weight = {2}> {
    short = Cast <to = 16> (x)
    w = Cast <to = 16> (weight)
    result = ConvTranspose(short, w)
    y = Cast <to = 1> (result)
}",
    },
};

const GRID_OF_ANOTHER_TYPE: Restriction = Restriction {
    name: "grid-of-another-type",
    ops: &["GridSample"],
    applies: |cx| {
        cx.element(0).zip(cx.element(1)).is_some_and(|(input, grid)| {
            input != grid && [input, grid].iter().any(|it| it.bits() == Some(16))
        })
    },
    harm: Harm::Rejected {
        cause: "its input and its grid differ in type",
        remedy: "Cast both to float32.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (float16[1, 1, 2, 2] x, float[1, 1, 1, 2] grid) => (float16[1, 1, 1, 1] y) {
    y = GridSample(x, grid)
}",
    },
};

/// Their results depend on an input's type, or on how it rounds each step.
const BOUND_TO_TYPE: &[&str] = &[
    "Cast",
    "CastLike",
    "DequantizeLinear",
    "Identity",
    "QuantizeLinear",
    "Range",
    "Shape",
    "Size",
];

fn in_float32(cx: &Context) -> Outcome {
    let is_half = |element| matches!(element, Some(Element::Float16 | Element::Bfloat16));
    mine_if(cx.domain.is_empty() && !BOUND_TO_TYPE.contains(&&*cx.op) && !cx.has_subgraphs())?;
    mine_if(cx.operands().any(|it| is_half(it.element)) && !cx.is_random())?;
    mine_if(cx.results().all(|it| it.element.is_some() && !it.is_declared))?;
    let widened = |_, it| if is_half(Expr::fact(it).element) { it.float() } else { it };
    Ok(between(cx, widened, |_| {}, |at, it| as_before(cx, at, it), "now computes in float32"))
}

fn widened(cx: &Context) -> Outcome {
    let is_data: fn(usize) -> bool = match cx.standard_op() {
        "Concat" | "Equal" | "Greater" | "Less" | "Max" | "Min" => |_| true,
        "Where" => |position| position > 0,
        "Pad" | "ScatterElements" | "ScatterND" if cx.reduction().is_none() => {
            |position| position == 0 || position == 2
        }
        "Expand" | "Gather" | "GatherElements" | "GatherND" | "Reshape" | "Slice" | "Split"
        | "Tile" | "Transpose" | "Trilu" => |position| position == 0,
        _ => return Err(NotMine),
    };
    let wider = match cx.element(usize::from(!is_data(0))) {
        Some(Element::Bool) => Element::Int32,
        Some(Element::Int32) => Element::Int64,
        _ => return Err(NotMine),
    };
    let cast = |position, it| if is_data(position) { Expr::cast(it, wider) } else { it };
    let what = format!("now works on {wider}");
    Ok(between(cx, cast, |_| {}, |at, it| as_before(cx, at, it), &what))
}

fn other_indices(cx: &Context) -> Outcome {
    mine_if(matches!(cx.standard_op(), "Gather" | "GatherElements" | "ScatterElements"))?;
    let other = match cx.element(1) {
        Some(Element::Int64) => Element::Int32,
        Some(Element::Int32) => Element::Int64,
        _ => return Err(NotMine),
    };
    let cast = |position, it| if position == 1 { Expr::cast(it, other) } else { it };
    Ok(between(cx, cast, |_| {}, same, &format!("now takes {other} indices")))
}

/// `result` in the type of the node's output at `position`.
fn as_before<'b>(cx: &Context, position: usize, result: Expr<'b>) -> Expr<'b> {
    cx.result(position).and_then(|it| it.element).map_or(result, |it| result.cast(it))
}
