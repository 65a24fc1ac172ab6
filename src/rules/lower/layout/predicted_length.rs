use trtmend_ir::builder::Expr;
use trtmend_ir::graph::{Element, Tensor};

use super::{FLOAT_INPUT, sizes};
use crate::engine::NoPatch::NotMine;
use crate::engine::{
    About, Context, Evidence, Example, Grade, Harm, Origin, Outcome, Patch, Phase, Releases,
    Restriction, Rule, mine_if,
};

pub static RULE: Rule = Rule {
    about: About {
        name: "predicted-length",
        grade: Grade::ChangesRounding,
        why: "TensorRT loses its bound on a length that depends on the data, if that passes through a float.",
        doc: "\
VITS counts its frames in floats, up to the length that it has predicted. Such a Range becomes one of
int64 and a Cast. They are the same up to 2^24, beyond which float32 skips integers.",
    },
    phase: Phase::Lower,
    repairs: &[FLOATS_UP_TO_PREDICTED_LENGTH],
    apply: integer_range,
};

const FLOATS_UP_TO_PREDICTED_LENGTH: Restriction = Restriction {
    name: "floats-up-to-predicted-length",
    ops: &["Range"],
    applies: |cx| {
        cx.element(0) == Some(Element::Float)
            && (0..3)
                .all(|position| constant(cx, position).is_some() || cast(cx, position).is_some())
            && cx.input(1).is_some_and(|end| PREDICTED_LENGTH.reaches(end, cx))
    },
    harm: Harm::Rejected {
        cause: "it counts in floats up to a length that depends on the data",
        remedy: "Count in int64, and cast the result.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (float[N, 1] x) => (float[N, ?] y)
<int64 zero = {0}, int64 one = {1}, float start = {0}, float step = {1}> {
    durations = Softmax(x)
    total = ReduceSum <keepdims = 0> (durations)
    count = Cast <to = 7> (total)
    frames = Range(zero, count, one)
    shape = Shape(frames)
    length = Gather(shape, zero)
    end = Cast <to = 1> (length)
    times = Range(start, end, step)
    y = Mul(x, times)
}",
    },
};

/// A tensor with a size that follows from the values of floats, or anything computed from one.
static PREDICTED_LENGTH: Origin = Origin {
    is: |_, node, cx| {
        node.is_some_and(|node| {
            sizes(node).any(|it| FLOAT_INPUT.reaches(it, cx) || LAYER.reaches(it, cx))
        })
    },
    carries: |value, _, cx| cx.fact(value).constant().is_none(),
};

/// The values that a layer with weights computes, whatever the type of the model's inputs.
static LAYER: Origin = Origin {
    is: |_, node, _| node.is_some_and(|it| matches!(it.standard_op(), "Conv" | "Gemm" | "MatMul")),
    carries: |_, node, _| !matches!(node.standard_op(), "Shape" | "Size"),
};

fn constant(cx: &Context, position: usize) -> Option<i64> {
    let [number] = cx.operand(position)?.floats()?[..] else { return None };
    (number.fract() == 0.0 && number.abs() <= f64::from(1 << 24)).then_some(number as i64)
}

fn cast<'b>(cx: &Context<'b>, position: usize) -> Option<Expr<'b>> {
    let source = cx.b.value(cx.made_by(cx.input(position)?, "Cast")?.input(0)?);
    source.fact().element?.is_index().then_some(source)
}

/// For a Range of float32 whose start, end and step are whole constants or Casts of integers.
pub fn integer_range(cx: &Context) -> Outcome {
    let b = cx.b;
    mine_if(cx.standard_op() == "Range" && cx.element(0) == Some(Element::Float))?;
    let whole = |position| {
        let stored = constant(cx, position).map(|it| b.constant(Tensor::int64(&[], &[it])));
        stored.or_else(|| Some(cast(cx, position)?.long()))
    };
    let bounds: Vec<_> = (0..3).map(whole).collect::<Option<_>>().ok_or(NotMine)?;
    Ok(Patch::new([b.op("Range", &bounds, []).float()], "now counts in integers"))
}
