//! From floats to integers and back.

use trtmend_ir::builder::Expr;
use trtmend_ir::graph::Element;
use trtmend_ir::infer::InferredNode;
use trtmend_ir::target::Feature;

use crate::engine::{
    Context, Evidence, Example, Harm, NoPatch, Outcome, Releases, Restriction, axis_of, declined,
    rank_of,
};
use crate::rules::formulas::formulas;

formulas! {
    name: "asymmetric-quantization",
    grade: Exact,
    why: "TensorRT quantizes only to signed types, with a zero point of 0.",
    doc: "\
Scales may be per tensor, per axis or per block. The values stay the same, but the layers between
these nodes run in floating point. Signed, symmetric QuantizeLinear and DequantizeLinear are kept.",
    also: [SHIFTED, UNSIGNED, WIDE, ANY_CONVERSION, SCALE_NOT_POSITIVE],
    "DequantizeLinear" | "com.microsoft::DequantizeLinear" => dequantize, "`(x - zero) * scale`";
    "DynamicQuantizeLinear" => dynamic,
        "the same as QuantizeLinear, with the scale from the input's extremes";
    "QuantizeLinear" | "com.microsoft::QuantizeLinear" => quantize,
        "`round(x / scale) + zero`, saturated";
}

const SHIFTED: Restriction = Restriction {
    name: "zero-point",
    ops: CONVERSIONS,
    applies: |cx| is_shifted(cx),
    harm: Harm::Rejected { cause: "TensorRT takes no zero point but 0", remedy: SYMMETRIC },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (int8[2] x) => (float[2] y)
<float scale = {0.5}, int8 zero = {3}> {
    y = DequantizeLinear(x, scale, zero)
}",
    },
};

const UNSIGNED: Restriction = Restriction {
    name: "unsigned-quantization",
    ops: CONVERSIONS,
    applies: |cx| integer_type(cx) == Some(Element::Uint8),
    harm: Harm::Wrong {
        cause: "TensorRT has no uint8 quantization, and may saturate it as int8",
        remedy: SYMMETRIC,
    },
    releases: Releases::All,
    evidence: Evidence::Read("the parser of TensorRT 10.1"),
    example: Example {
        opset: 17,
        graph: r"
g (float[2] x) => (float[2] y)
<float scale = {0.01}, uint8 zero = {0}> {
    bytes = QuantizeLinear(x, scale, zero)
    y = DequantizeLinear(bytes, scale, zero)
}",
    },
};

const WIDE: Restriction = Restriction {
    name: "wide-quantization",
    ops: CONVERSIONS,
    applies: is_wide,
    harm: Harm::Rejected {
        cause: "TensorRT quantizes to 8 bits at most",
        remedy: "Keep biases in floating point, and quantize the rest to int8.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (int32[2] x) => (float[2] y)
<float scale = {0.5}> {
    y = DequantizeLinear(x, scale)
}",
    },
};

const SCALE_NOT_POSITIVE: Restriction = Restriction {
    name: "scale-not-positive",
    ops: CONVERSIONS,
    applies: |cx| {
        cx.operand(1).and_then(|it| it.floats()).is_some_and(|all| all.iter().any(|&it| it <= 0.0))
    },
    harm: Harm::Rejected {
        cause: "TensorRT takes only scales above 0",
        remedy: "Give a channel whose weights are all 0 the scale 1.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (int8[2] x) => (float[2] y)
<float scale = {0}> {
    y = DequantizeLinear(x, scale)
}",
    },
};

const ANY_CONVERSION: Restriction = Restriction {
    name: "explicit-quantization",
    ops: CONVERSIONS,
    applies: |_| true,
    harm: Harm::Rejected {
        cause: "the target has no explicit quantization",
        remedy: "Build with trt8.0 or later.",
    },
    releases: Releases::Without(Feature::Quantization),
    evidence: Evidence::Read("the parser of TensorRT 7.2"),
    example: Example {
        opset: 11,
        graph: r"
g (float[2] x) => (float[2] y)
<float scale = {0.01}, int8 zero = {0}> {
    bytes = QuantizeLinear(x, scale, zero)
    y = DequantizeLinear(bytes, scale, zero)
}",
    },
};

const CONVERSIONS: &[&str] = &["DequantizeLinear", "QuantizeLinear"];
const SYMMETRIC: &str = "Quantize to int8 with a zero point of 0.";

const IN_FLOAT: &str = "The layers between these conversions run in floating point, not in int8. For \
                        int8 speed, quantize symmetrically to int8.";

fn integer_type(node: &InferredNode) -> Option<Element> {
    if node.op == "QuantizeLinear" { node.result(0)?.element } else { node.element(0) }
}

fn is_shifted(node: &InferredNode) -> bool {
    let Some(zero) = node.operand(2) else { return false };
    match zero.constant() {
        Some(tensor) => tensor.bytes.as_ref().is_some_and(|bytes| bytes.iter().any(|&it| it != 0)),
        None => true,
    }
}

fn is_wide(cx: &Context) -> bool {
    integer_type(cx).and_then(Element::bits) > Some(8)
}

/// `x - zero`, in float32.
pub fn centred<'b>(x: Expr<'b>, zero: Option<Expr<'b>>) -> Expr<'b> {
    let is_zero = |zero: &Expr| zero.fact().ints().is_some_and(|it| it.iter().all(|&it| it == 0));
    zero.filter(|zero| !is_zero(zero)).map_or(x.float(), |zero| x.float() - zero.float())
}

/// `steps + zero`, rounded and saturated to the type `to`.
pub fn saturated<'b>(
    steps: Expr<'b>,
    zero: Option<Expr<'b>>,
    to: Option<Element>,
) -> Result<Expr<'b>, NoPatch> {
    let (to, range) = to.zip(to.and_then(Element::integer_range)).ok_or_else(unusual_type)?;
    let shifted = steps.unary("Round").float().plus(zero.map(Expr::float));
    Ok(shifted.clamp(*range.start() as f32, *range.end() as f32).cast(to))
}

fn unusual_type() -> NoPatch {
    declined("it is not to or from a known integer type of 8 bits or more", SYMMETRIC)
}

/// The scale or the zero point, shaped to broadcast over the node's input.
fn aligned<'b>(cx: &Context<'b>, parameter: Expr<'b>) -> Result<Expr<'b>, NoPatch> {
    if parameter.fact().dims().is_some_and(|dims| dims.iter().all(|&length| length == 1)) {
        return Ok(parameter.item());
    }
    let input = cx.required(0)?;
    let rank = rank_of(input)?;
    let axis = axis_of(cx.int("axis").unwrap_or(1), rank)?;
    Ok(match cx.count("block_size") {
        Ok(block) => parameter.gather(axis as i64, input.length(axis).range() / block),
        Err(_) => parameter.spread(axis, rank),
    })
}

fn scale_and_zero<'b>(cx: &Context<'b>) -> Result<(Expr<'b>, Option<Expr<'b>>), NoPatch> {
    let zero = cx.b.input(2).map(|zero| aligned(cx, zero.widened())).transpose()?;
    Ok((aligned(cx, cx.required(1)?)?, zero))
}

fn dequantize(cx: &Context) -> Outcome {
    let input = cx.required(0)?;
    input.fact().element.filter(|it| it.is_integer()).ok_or_else(unusual_type)?;
    let (scale, zero) = scale_and_zero(cx)?;
    let output = centred(input, zero) * scale.float();
    let named = cx.int("output_dtype").and_then(Element::from_code);
    let patch = cx.gives([named.map_or_else(|| output.cast_like(scale), |it| output.cast(it))])?;
    // TensorRT adds a bias in floating point anyway.
    Ok(patch.assuming((cx.element(0) != Some(Element::Int32)).then_some(IN_FLOAT)))
}

fn quantize(cx: &Context) -> Outcome {
    let (scale, zero) = scale_and_zero(cx)?;
    let named = cx.int("output_dtype").and_then(Element::from_code);
    let to = named.or(cx.operand(2).map_or(Some(Element::Uint8), |zero| zero.element));
    let output = saturated(cx.required(0)?.float() / scale.float(), zero, to)?;
    Ok(cx.gives([output])?.assuming(Some(IN_FLOAT)))
}

fn dynamic(cx: &Context) -> Outcome {
    cx.gives(dynamically_quantized(cx.required(0)?)?)
}

/// The uint8 values, their scale and their zero point.
pub fn dynamically_quantized(x: Expr) -> Result<[Expr; 3], NoPatch> {
    let extreme = |op| match x.fact().rank() {
        // TensorRT-RTX fails where it fuses the flattening of a dynamic tensor with its makers.
        Some(rank @ 1..) => x.reduce(op, &(0..rank as i64).collect::<Vec<_>>(), false),
        _ => x.ravel().reduce(op, &[0], false),
    };
    let (least, most) = (extreme("ReduceMin").min(0.0), extreme("ReduceMax").max(0.0));
    let scale = x.builder.select(most.equal(least), 1.0, (most - least) / 255.0);
    let zero = saturated(-least / scale, None, Some(Element::Uint8))?;
    Ok([saturated(x / scale, Some(zero), Some(Element::Uint8))?, scale, zero])
}
