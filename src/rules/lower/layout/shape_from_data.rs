use trtmend_ir::builder::Expr;
use trtmend_ir::graph::{Element, Node, ValueId};
use trtmend_ir::infer::{FAR, Fact};
use trtmend_ir::target::Feature;

use super::counted;
use crate::engine::{
    About, Context, Evidence, Example, Grade, Harm, Origin, Outcome, Patch, Phase, Releases,
    Restriction, Rule, declined,
};

pub static RULE: Rule = Rule {
    about: About {
        name: "shape-from-data",
        grade: Grade::Exact,
        why: "TensorRT computes shapes on the host, where it takes only integer inputs.",
        doc: "\
Where a size, a count or a bound follows from the values of a float or bool input, it goes through a
ScatterND that changes nothing. TensorRT then computes it on the device, and waits for it there. That
needs trt8.5 or later. Before trt10.16 NonZero counts it instead, as in `size-source`.

TensorRT also needs a bound for the tensors that follow. So an integer Range stops at 2^31 - 1
elements, which is the longest axis that TensorRT has.",
    },
    phase: Phase::Lower,
    repairs: &[SIZE_FROM_FLOAT_INPUT],
    apply,
};

const SIZE_FROM_FLOAT_INPUT: Restriction = Restriction {
    name: "size-from-float-input",
    ops: &[],
    applies: |cx| sizes(cx).any(|value| FLOAT_INPUT_ON_HOST.reaches(value, cx)),
    harm: Harm::Rejected {
        cause: "a size follows from the values of an input that is not an integer",
        remedy: "Compute the size outside the model, and pass it as an int64 input.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (float[3] x, float[1] times) => (float[?] y) {
    count = Cast <to = 7> (times)
    y = Tile(x, count)
}",
    },
};

/// Operators that TensorRT runs only on the device.
pub const ON_DEVICE: &[&str] = &[
    "ArgMax",
    "ArgMin",
    "AveragePool",
    "Conv",
    "ConvTranspose",
    "CumSum",
    "GRU",
    "GlobalAveragePool",
    "GridSample",
    "If",
    "LSTM",
    "LayerNormalization",
    "LogSoftmax",
    "Loop",
    "MaxPool",
    "NonMaxSuppression",
    "NonZero",
    "RNN",
    "Resize",
    "Scan",
    "ScatterElements",
    "ScatterND",
    "Softmax",
    "TopK",
];

fn size_positions(node: &Node) -> &'static [usize] {
    match node.standard_op() {
        "ConstantOfShape" | "Loop" => &[0],
        "Range" => &[0, 1, 2],
        "Resize" => &[3],
        "Slice" => &[1, 2, 4],
        "Expand" | "Pad" | "Reshape" | "Split" | "Tile" | "TopK" => &[1],
        _ => &[],
    }
}

/// The inputs whose values decide the shape of the node's result.
pub fn sizes(node: &Node) -> impl Iterator<Item = ValueId> {
    size_positions(node).iter().filter_map(|&position| node.input(position))
}

/// Whether it is seen to be made of constants and lengths alone.
fn is_from_shapes(fact: &Fact) -> bool {
    let lengths =
        || fact.integers().is_some_and(|dims| dims.iter().all(|dim| dim.lower_bound().is_some()));
    fact.constant().is_some() || fact.content.is_some() && lengths()
}

/// The values of a model's input that is no index.
pub static FLOAT_INPUT: Origin = Origin {
    is: |value, node, cx| {
        let fact = cx.fact(value);
        node.is_none()
            && !is_from_shapes(&fact)
            && fact.element.is_some_and(|element| !element.is_index())
            && cx.is_model_input(value)
    },
    carries: |value, node, cx| {
        !is_from_shapes(&cx.fact(value)) && !matches!(node.standard_op(), "Shape" | "Size")
    },
};

/// TensorRT never takes an input with a dynamic shape to the host.
static FLOAT_INPUT_ON_HOST: Origin = Origin {
    is: |value, node, cx| (FLOAT_INPUT.is)(value, node, cx) && cx.fact(value).dims().is_some(),
    carries: |value, node, cx| {
        node.domain.is_empty()
            && !ON_DEVICE.contains(&&*node.op)
            && (FLOAT_INPUT.carries)(value, node, cx)
    },
};

fn apply(cx: &Context) -> Outcome {
    cx.need_data_dependent_shapes()?;
    let is_computed = |position: usize| cx.operand(position).is_some_and(|it| !is_from_shapes(it));
    let positions = size_positions(cx).iter().copied().filter(|&it| is_computed(it));
    let moved = positions.map(|it| Some((it, on_device(cx.b.input(it)?, cx)?)));
    let mut moved: Vec<_> = moved.collect::<Option<_>>().ok_or_else(|| {
        declined(
            "the target can count only a fixed number of integers on the device",
            "Compute the size outside the model, and pass it as an int64 input.",
        )
    })?;
    let constant = |position| cx.operand(position)?.int();
    let end = || constant(0)?.checked_add(constant(2).filter(|&step| step > 0)?.checked_mul(FAR)?);
    let most = cx.element(1).and_then(Element::integer_range).map(|range| *range.end());
    let end = end().zip(most).filter(|_| cx.op == "Range").map(|(end, most)| end.min(most));
    if let (Some(end), [(_, limit)]) = (end, &mut moved[..]) {
        *limit = limit.min(cx.b.scalar(end).cast_like(*limit));
    }
    let outputs = cx.b.edited(|node| {
        moved.into_iter().for_each(|(position, it)| node.inputs[position] = Some(it.id))
    });
    Ok(Patch::of_values(outputs, "now takes its size from the device"))
}

/// The parts of a Concat go one by one, so that the constant ones stay constant for TensorRT.
fn on_device<'b>(size: Expr<'b>, cx: &Context) -> Option<Expr<'b>> {
    let b = size.builder;
    let copied = |value: Expr<'b>| {
        if !cx.options.target.has(Feature::SizeFromAnyLayer) {
            return counted(value);
        }
        let flat = value.ravel();
        let copy = flat.literal(0.0).expand(flat.length(0)).place(flat.length(0).range(), flat);
        Some(if value.fact().rank() == Some(0) { copy.item() } else { copy })
    };
    let part = |&value: &ValueId| {
        if is_from_shapes(&b.fact(value)) { Some(b.value(value)) } else { copied(b.value(value)) }
    };
    match cx.made_by(size.id, "Concat") {
        Some(concat) => {
            Some(b.concat(&concat.inputs.iter().flatten().map(part).collect::<Option<Vec<_>>>()?))
        }
        None => copied(size),
    }
}
