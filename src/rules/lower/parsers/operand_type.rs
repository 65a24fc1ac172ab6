use trtmend_ir::graph::Attribute;
use trtmend_ir::graph::Element::{self, Bfloat16, Bool, Float, Float16};
use trtmend_ir::target::Feature;

use super::repairs;
use crate::engine::{
    About, Context, Evidence, Example, Grade, Harm, Outcome, Patch, Releases, Restriction,
};
use crate::rules::lower::definitions::matrix::gemm;

repairs! {
    About {
        name: "parser-type",
        grade: Grade::ChangesRounding,
        why: "The target's parser has this operator only for other types or inputs.",
        doc: "\
Bools are moved as int32, and 16-bit floats are computed in float32. Random numbers of another type are
drawn as float32, and those in the shape of a constant get that shape as an attribute. An integer Gemm
becomes a MatMul, for `integer-math`.",
    },
    PICKED_BOOLS => widen,
    REARRANGED_BOOLS => widen,
    BFLOAT16 => widen,
    BFLOAT16_INSTANCES => widen,
    HALF_STFT => widen,
    INTEGER_GEMM => gemm,
    RANDOM_TYPE => draw_floats,
    RANDOM_LIKE_CONSTANT => state_shape,
}

const PICKED_BOOLS: Restriction = Restriction {
    name: "picked-bools",
    ops: &["Expand", "Gather", "GatherElements", "GatherND", "Slice", "Tile", "Where"],
    applies: |cx| {
        // Expand, Slice and Tile took bools a few releases earlier.
        let is_moved = matches!(&*cx.op, "Expand" | "Slice" | "Tile");
        gives(cx, Bool) && !(is_moved && cx.options.target.has(Feature::MovedBools))
    },
    harm: Harm::Rejected {
        cause: "the target does not have it for bools",
        remedy: "Cast to int32 first.",
    },
    releases: Releases::Without(Feature::PickedBools),
    evidence: Evidence::Read("the parsers of TensorRT 7.2 to 8.4"),
    example: Example {
        opset: 17,
        graph: r"
g (bool[3] x, int64[2] at) => (bool[2] y) {
    y = Gather(x, at)
}",
    },
};

const REARRANGED_BOOLS: Restriction = Restriction {
    name: "rearranged-bools",
    ops: &["DepthToSpace", "SpaceToDepth"],
    applies: |cx| gives(cx, Bool),
    harm: Harm::Rejected {
        cause: "TensorRT does not have it for bools",
        remedy: "Cast to int32 first.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (bool[1, 4, 1, 1] x) => (bool[1, 1, 2, 2] y) {
    y = DepthToSpace <blocksize = 2> (x)
}",
    },
};

const BFLOAT16: Restriction = Restriction {
    name: "bfloat16-operand",
    ops: &["GlobalLpPool", "HardSwish", "LpNormalization", "LpPool", "Mish", "Shrink"],
    applies: |cx| gives(cx, Bfloat16),
    harm: Harm::Rejected {
        cause: "TensorRT does not have it for bfloat16",
        remedy: "Cast to float32 first.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 22,
        graph: r"
g (float[1] x) => (float[1] y) {
    short = Cast <to = 16> (x)
    unit = LpNormalization <p = 1> (short)
    y = Cast <to = 1> (unit)
}",
    },
};

const BFLOAT16_INSTANCES: Restriction = Restriction {
    name: "bfloat16-instance-norm",
    ops: &["InstanceNormalization"],
    applies: |cx| gives(cx, Bfloat16),
    harm: Harm::Rejected {
        cause: "the target does not have it for bfloat16",
        remedy: "Cast to float32 first.",
    },
    releases: Releases::Without(Feature::MoreFloats),
    evidence: Evidence::Read("the parsers of TensorRT 10.3 to 10.10"),
    example: Example {
        opset: 22,
        graph: r"
g (float[1, 1, 1] x, float[1] weight) => (float[1, 1, 1] y) {
    short = Cast <to = 16> (x)
    scale = Cast <to = 16> (weight)
    normal = InstanceNormalization(short, scale, scale)
    y = Cast <to = 1> (normal)
}",
    },
};

const HALF_STFT: Restriction = Restriction {
    name: "half-stft",
    ops: &["STFT"],
    applies: |cx| matches!(cx.element(0), Some(Float16 | Bfloat16)),
    harm: Harm::Rejected {
        cause: "the target's STFT takes only float32",
        remedy: "Cast to float32 first.",
    },
    releases: Releases::Without(Feature::MoreFloats),
    evidence: Evidence::Read("the parsers of TensorRT 10.5 to 10.10, and 11.0"),
    example: Example {
        opset: 17,
        graph: r#"
g (float16[1, 2, 1] x) => (float16[1, 2, 1, 2] y)
<int64 one = {1}> {
    y = STFT(x, one, "", one)
}"#,
    },
};

const INTEGER_GEMM: Restriction = Restriction {
    name: "integer-gemm",
    ops: &["Gemm"],
    applies: |cx| cx.element(0).is_some_and(Element::is_index),
    harm: Harm::Rejected {
        cause: "TensorRT's Gemm takes only floats",
        remedy: "Cast to float32 first.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (int32[2, 3] x) => (int32[2, 2] y) {
    y = Gemm <transB = 1> (x, x)
}",
    },
};

const RANDOM_TYPE: Restriction = Restriction {
    name: "random-type",
    ops: &["RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike"],
    applies: |cx| named_type(cx).is_some_and(|it| !matches!(it, Float | Float16)),
    harm: Harm::Rejected {
        cause: "TensorRT draws only float32 and float16",
        remedy: "Draw float32, and cast.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (float[2] x) => (bool[2] y) {
    drawn = RandomUniformLike <dtype = 11> (x)
    short = Cast <to = 1> (drawn)
    y = LessOrEqual(short, x)
}",
    },
};

const RANDOM_LIKE_CONSTANT: Restriction = Restriction {
    name: "random-like-constant",
    ops: &["RandomNormalLike", "RandomUniformLike"],
    applies: |cx| cx.operand(0).is_some_and(|it| it.is_stored()),
    harm: Harm::Rejected {
        cause: "it takes its shape from a stored constant",
        remedy: "Give the shape as an attribute.",
    },
    releases: Releases::Without(Feature::RandomLikeConstant),
    evidence: Evidence::Read("the parsers of TensorRT 8.5 to 10.10, and the changelog of 10.11"),
    example: Example {
        opset: 17,
        graph: r"
g (float[2] x) => (bool[2] y)
<float[2] like = {0, 0}> {
    drawn = RandomUniformLike(like)
    y = LessOrEqual(drawn, x)
}",
    },
};

fn gives(cx: &Context, element: Element) -> bool {
    cx.result(0).is_some_and(|result| result.element == Some(element))
}

fn named_type(cx: &Context) -> Option<Element> {
    Element::from_code(cx.int("dtype")?)
}

/// The node again, with a wider type for each input that has the type of its result.
fn widen<'b>(cx: &Context<'b>) -> Outcome {
    let (b, first) = (cx.b, usize::from(cx.op == "Where"));
    let data = cx.required(first)?;
    let wide = |position| {
        let input = b.input(position)?;
        let is_data = position >= first && input.fact().element == data.fact().element;
        Some(if is_data { input.widened() } else { input }.id)
    };
    let inputs = (0..cx.inputs.len()).map(wide).collect();
    let outputs = b.edited(|node| node.inputs = inputs);
    let narrow = |output| b.value(output).cast_like(data);
    Ok(Patch::new(outputs.into_iter().flatten().map(narrow), "now works in a wider type"))
}

fn draw_floats(cx: &Context) -> Outcome {
    let (b, element) = (cx.b, named_type(cx).unwrap_or(Float));
    let outputs = b.edited(|node| node.set_attribute("dtype", Float as i64));
    let cast = |output| b.value(output).cast(element);
    Ok(Patch::new(outputs.into_iter().flatten().map(cast), "now draws float32"))
}

fn state_shape(cx: &Context) -> Outcome {
    let like = cx.required(0)?.fact();
    let element = named_type(cx).or(like.element).unwrap_or(Float);
    let kept = cx.attributes.iter().filter(|it| it.name != "dtype").cloned();
    let shape = like.dims().unwrap_or_default();
    let added = [Attribute::new("dtype", element as i64), Attribute::new("shape", &shape[..])];
    let drawn = cx.b.op(cx.op.trim_end_matches("Like"), &[], kept.chain(added));
    Ok(Patch::new([drawn], "now states its shape"))
}
