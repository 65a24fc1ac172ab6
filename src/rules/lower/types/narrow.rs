use trtmend_ir::builder::Expr;
use trtmend_ir::graph::{Element, ValueId};
use trtmend_ir::infer::{Fact, InferredNode};
use trtmend_ir::target::{Feature, MOST_AXES};

use super::range::{MOVING, fits};
use super::stand_in::{stand_in, widened_constant, wrapped};
use super::{unsigned, with_inputs};
use crate::engine::NoPatch::{self, NotMine};
use crate::engine::{
    About, Context, Evidence, Example, Grade, Harm, Outcome, Patch, Phase, Releases, Restriction,
    Rule, declined, mine_if,
};
use crate::rules::lower::control_flow::{Branches, Repetition};

pub static RULE: Rule = Rule {
    about: About {
        name: "narrow-integer",
        grade: Grade::Exact,
        why: "TensorRT computes only with int32 and int64.",
        doc: "\
Values of int8, uint8, int16 and uint16 are held in int32, and those of uint32 and uint64 in int64,
also through Ifs and Loops. Where a result may leave its own type, it is wrapped around as that type
would. uint64 keeps all its bits in sums, products, quotients, comparisons and casts, and is declined
in other arithmetic.

Inputs and outputs keep their types, so uint8 and int8 get a Cast, and the others are declined.
Weights of 8 bits stay 8 bits in the file.",
    },
    phase: Phase::Lower,
    repairs: &[INTEGER_TYPE, CAST_TO_BYTE],
    apply,
};

const INTEGER_TYPE: Restriction = Restriction {
    name: "integer-type",
    ops: &[],
    applies: computes_narrow,
    harm: Harm::Rejected {
        cause: "TensorRT does not compute with this integer type",
        remedy: "Use int32 or int64.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (uint8[2] x) => (uint8[2] y) {
    y = Add(x, x)
}",
    },
};

const CAST_TO_BYTE: Restriction = Restriction {
    name: "cast-to-byte",
    ops: &["Cast"],
    applies: |cx| {
        let is_output = cx.defined().any(|output| cx.is_model_output(output));
        is_output && cx.element(0).is_some_and(Element::is_index) && cx.results().any(is_byte)
    },
    harm: Harm::Wrong {
        cause: "TensorRT does not define a cast to 8 bits of an integer that does not fit",
        remedy: "Take it modulo 256 first.",
    },
    releases: Releases::All,
    evidence: Evidence::Read("`DataType` in NvInferRuntimeBase.h"),
    example: Example {
        opset: 17,
        graph: r"
g (int32[2] x) => (uint8[2] y) {
    y = Cast <to = 2> (x)
}",
    },
};

/// Operators whose rules come first, and have said why if the node is still here.
const QUANTIZING: &[&str] =
    &["DequantizeLinear", "DynamicQuantizeLinear", "QuantizeLinear", "BitCast"];

/// Operators that TensorRT-RTX does not build on int8.
const BEYOND_INT8: &[&str] =
    &["Clip", "CumSum", "Einsum", "Gemm", "MatMul", "Mod", "Pow", "ReduceL2", "ReduceMean"];

fn is_byte(tensor: &Fact) -> bool {
    matches!(tensor.element, Some(Element::Int8 | Element::Uint8))
}

fn is_fractional(element: Element) -> bool {
    element.is_float() || element == Element::Bfloat16
}

fn computes_narrow(cx: &Context) -> bool {
    let op = cx.standard_op();
    let takes_int8 = MOVING.contains(&op)
        || matches!(op, "Cast" | "Concat" | "Shape" | "Size")
        || cx.options.target.has(Feature::Int8Arithmetic) && !BEYOND_INT8.contains(&op);
    let is_lacking = |tensor: &Fact| match tensor.element {
        // An int8 constant is a quantized weight to TensorRT, and needs its DequantizeLinear.
        Some(Element::Int8) => !takes_int8 || tensor.is_stored(),
        element => element.and_then(stand_in).is_some(),
    };
    let is_at_the_edge = |value| {
        cx.is_model_output(value) || cx.producer(value).is_none() && cx.is_model_input(value)
    };
    match op {
        "Constant" => false,
        _ if QUANTIZING.contains(&op) => false,
        // Its value is a constant too.
        "ConstantOfShape" if cx.results().any(is_byte) => true,
        "Cast" | "Shape" | "Size" => {
            let (Some(value), Some(input)) = (cx.input(0), cx.operand(0)) else { return false };
            let is_readable = input.element == Some(Element::Uint8)
                && (is_at_the_edge(value) || input.is_stored());
            let is_stuck = cx
                .defined()
                .zip(cx.results())
                .any(|(value, it)| is_at_the_edge(value) && is_lacking(it) && !is_byte(it));
            is_lacking(input) && !is_readable || is_stuck
        }
        _ => {
            let is_uint8_input =
                |value| is_at_the_edge(value) && cx.fact(value).element == Some(Element::Uint8);
            cx.operands().chain(cx.results()).any(is_lacking)
                || cx.captures().into_iter().any(is_uint8_input)
        }
    }
}

fn apply(cx: &Context) -> Outcome {
    let b = cx.b;
    let has = |element| cx.operands().chain(cx.results()).any(|it| it.element == Some(element));
    // Its Casts would have too many axes as well, and each rule would undo the other's work.
    mine_if(cx.results().all(|result| result.rank() <= Some(MOST_AXES)))?;
    let target = cx.options.target;
    if (has(Element::Uint32) || has(Element::Uint64)) && !target.has(Feature::Int64) {
        return Err(declined(
            format!("{target} has no int64 to hold it in"),
            "Use int32, or build with trt9.0 or later.",
        ));
    }
    let outputs = match cx.standard_op() {
        _ if let Some(input) = captured_input(cx) => {
            // What reads the copy looks through it, to the Cast outside the subgraph.
            let copy = widen(b.value(input)).cast(Element::Uint8).id;
            let mut replace = |value| if value == input { copy } else { value };
            let outputs =
                b.edited(|node| node.subgraphs_mut().for_each(|it| it.substitute(&mut replace)));
            outputs.into_iter().map(|output| Some(b.value(output?))).collect()
        }
        "Cast" => vec![Some(cast(cx)?)],
        "Shape" | "Size" => {
            vec![Some(b.redone(held(b.input(0).ok_or(NotMine)?, cx)?, |_| {}))]
        }
        "If" => restored(
            cx,
            Branches::of(cx, b)?
                .rebuilt(|outputs| outputs.into_iter().map(widen).collect())
                .into_iter()
                .map(Some),
        )?,
        "Loop" => restored(cx, Repetition::of(cx, b)?.converted(widen).into_iter().map(Some))?,
        "ConstantOfShape" => {
            let value = cx.tensor("value").and_then(widened_constant).ok_or(NotMine)?;
            restored(
                cx,
                [Some(b.redone(b.input(0).ok_or(NotMine)?, |node| {
                    node.set_attribute("value", value)
                }))],
            )?
        }
        _ => {
            mine_if(
                !cx.has_subgraphs()
                    && cx.operands().any(|it| it.element.and_then(stand_in).is_some()),
            )?;
            match has(Element::Uint64) {
                true => restored(cx, unsigned::computed(cx)?)?,
                false => restored(cx, with_inputs(b, cx.inputs.len(), |_, input| widen(input)))?,
            }
        }
    };
    let outputs = outputs.into_iter().map(|output| Some(output?.id)).collect();
    Ok(Patch::of_values(outputs, "now computes in a wider type"))
}

/// A uint8 input of the model that a subgraph reads. TensorRT allows that only in the main graph.
fn captured_input(cx: &Context) -> Option<ValueId> {
    let is_uint8_input = |&value: &ValueId| {
        let fact = cx.b.fact(value);
        fact.element == Some(Element::Uint8) && !fact.is_stored() && cx.producer(value).is_none()
    };
    cx.captures().into_iter().find(is_uint8_input)
}

fn widen(value: Expr) -> Expr {
    value.fact().element.and_then(stand_in).map_or(value, |wide| value.cast(wide))
}

/// The outputs in the types that the node's had. Whatever reads them undoes these Casts.
fn restored<'b>(
    node: &InferredNode,
    outputs: impl IntoIterator<Item = Option<Expr<'b>>>,
) -> Result<Vec<Option<Expr<'b>>>, NoPatch> {
    let restore =
        |(position, output): (usize, Option<Expr<'b>>)| match (output, node.result(position)) {
            (Some(output), Some(was)) => Ok(Some(output.cast(was.element.ok_or(NotMine)?))),
            _ => Ok(None),
        };
    outputs.into_iter().enumerate().map(restore).collect()
}

fn cast<'b>(cx: &Context<'b>) -> Result<Expr<'b>, NoPatch> {
    let (input, to) = cx.b.input(0).zip(cx.result(0).and_then(|it| it.element)).ok_or(NotMine)?;
    if cx.element(0) == Some(Element::Uint64) && is_fractional(to) {
        return Ok(unsigned::to_float(held(input, cx)?, to));
    }
    if cx.element(0).and_then(stand_in).is_some() {
        return Ok(held(input, cx)?.cast(to));
    }
    if !cx.results().any(is_byte) {
        return Err(in_interface(to));
    }
    // From float32 every release casts to 8 bits, and the values now fit.
    Ok(fitted(input, to, cx).float().cast(to))
}

fn in_interface(element: Element) -> NoPatch {
    declined(
        format!("it is one of the model's own {element} tensors, whose types must stay"),
        "Export it as int32 or int64.",
    )
}

fn fitted<'b>(value: Expr<'b>, narrow: Element, cx: &Context) -> Expr<'b> {
    if narrow == Element::Uint64 && value.fact().element.is_some_and(is_fractional) {
        return unsigned::from_float(value);
    }
    match fits(value.id, narrow, cx) {
        true => value.cast(stand_in(narrow).unwrap_or(narrow)),
        false => wrapped(value, narrow),
    }
}

/// A narrow value in its stand-in, computed without reading it.
fn held<'b>(value: Expr<'b>, cx: &Context) -> Result<Expr<'b>, NoPatch> {
    let (b, fact) = (value.builder, value.fact());
    let narrow = fact.element.ok_or(NotMine)?;
    if let Some(tensor) = fact.constant().filter(|_| fact.is_stored()) {
        return Ok(match narrow {
            Element::Int8 => {
                let unsigned =
                    b.constant(tensor.with_other_sign().ok_or(NotMine)?).cast(Element::Int32);
                unsigned - unsigned.literal(128.0)
            }
            _ => b.constant(widened_constant(tensor).ok_or(NotMine)?),
        });
    }
    cx.producer(value.id).ok_or_else(|| in_interface(narrow))?;
    let source = cx.made_by(value.id, "Cast").and_then(|cast| cast.input(0));
    Ok(fitted(b.value(source.ok_or(NotMine)?), narrow, cx))
}
