use trtmend_ir::builder::{Builder, Expr};
use trtmend_ir::graph::{Element, ValueId};
use trtmend_ir::infer::{Fact, Site};
use trtmend_ir::target::{Feature, MOST_AXES};

use super::range::{MOVING, fits};
use super::stand_in::{stand_in, widened_constant, wrapped};
use super::with_inputs;
use crate::checks::{Fault, Surroundings};
use crate::report::Grade;
use crate::rules::NoPatch::{self, NotMine};
use crate::rules::lower::control_flow::{Branches, Repetition};
use crate::rules::{About, Context, Outcome, Patch, Rule, declined, mine_if};

pub static RULE: Rule = Rule {
    about: About {
        name: "narrow-integer",
        grade: Grade::Exact,
        why: "TensorRT computes only with int32 and int64.",
        doc: "\
Values of int8, uint8, int16 and uint16 are held in int32, and those of uint32 and uint64 in int64,
also through Ifs and Loops. Where a result may leave its own type, it is wrapped around as that type
would. uint64 is the exception: the report assumes that it stays below 2^63.

Inputs and outputs keep their types, so uint8 and int8 get a Cast, and the others are declined.
Weights of 8 bits stay 8 bits in the file.",
    },
    repairs: &[
        Fault::rejected(
            &[],
            computes_narrow,
            "TensorRT does not compute with this integer type",
            "Use int32 or int64.",
        ),
        Fault::wrong(
            &["Cast"],
            |site, it| {
                let is_output = site.defined().any(|output| it.outputs.contains(&output));
                is_output
                    && site.element(0).is_some_and(Element::is_index)
                    && site.results().any(is_byte)
            },
            "TensorRT does not define a cast to 8 bits of an integer that does not fit",
            "Take it modulo 256 first.",
        ),
    ],
    apply,
};

const BELOW_SIGN_BIT: &str = "No uint64 value reaches 2^63.";

/// Operators whose rules come first, and have said why if the node is still here.
const QUANTIZING: &[&str] =
    &["DequantizeLinear", "DynamicQuantizeLinear", "QuantizeLinear", "BitCast"];

/// Operators that TensorRT-RTX does not build on int8.
const BEYOND_INT8: &[&str] =
    &["Clip", "CumSum", "Einsum", "Gemm", "MatMul", "Mod", "Pow", "ReduceL2", "ReduceMean"];

fn is_byte(tensor: &Fact) -> bool {
    matches!(tensor.element, Some(Element::Int8 | Element::Uint8))
}

fn computes_narrow(site: &Site, surroundings: &Surroundings) -> bool {
    let op = site.standard_op();
    let takes_int8 = MOVING.contains(&op)
        || matches!(op, "Cast" | "Concat" | "Shape" | "Size")
        || surroundings.options.target.has(Feature::Int8Arithmetic) && !BEYOND_INT8.contains(&op);
    let is_lacking = |tensor: &Fact| match tensor.element {
        // An int8 constant is a quantized weight to TensorRT, and needs its DequantizeLinear.
        Some(Element::Int8) => !takes_int8 || tensor.is_stored(),
        element => element.and_then(stand_in).is_some(),
    };
    let is_at_the_edge = |value| {
        surroundings.outputs.contains(&value)
            || (surroundings.producer)(value).is_none() && surroundings.inputs.contains(&value)
    };
    match op {
        "Constant" => false,
        _ if QUANTIZING.contains(&op) => false,
        "Cast" | "Shape" | "Size" => {
            let (Some(value), Some(input)) = (site.input(0), site.operand(0)) else { return false };
            let is_readable = input.element == Some(Element::Uint8)
                && (is_at_the_edge(value) || input.is_stored());
            let is_stuck = site
                .defined()
                .zip(site.results())
                .any(|(value, it)| is_at_the_edge(value) && is_lacking(it) && !is_byte(it));
            is_lacking(input) && !is_readable || is_stuck
        }
        _ => {
            let is_uint8_input = |value| {
                is_at_the_edge(value)
                    && surroundings.facts.get(value).element == Some(Element::Uint8)
            };
            site.operands().chain(site.results()).any(is_lacking)
                || site.captures().into_iter().any(is_uint8_input)
        }
    }
}

fn apply(site: &Site, b: &Builder, context: &Context) -> Outcome {
    let has = |element| site.operands().chain(site.results()).any(|it| it.element == Some(element));
    // Its Casts would have too many axes as well, and each rule would undo the other's work.
    mine_if(site.results().all(|result| result.rank() <= Some(MOST_AXES)))?;
    let target = context.options.target;
    if (has(Element::Uint32) || has(Element::Uint64)) && !target.has(Feature::Int64) {
        return Err(declined(
            format!("{target} has no int64 to hold it in"),
            "Use int32, or build with trt9.0 or later.",
        ));
    }
    let outputs = match site.standard_op() {
        _ if let Some(input) = captured_input(site, b, context) => {
            // What reads the copy looks through it, to the Cast outside the subgraph.
            let copy = widen(b.value(input)).cast(Element::Uint8).id;
            let mut replace = |value| if value == input { copy } else { value };
            let outputs =
                b.edited(|node| node.subgraphs_mut().for_each(|it| it.substitute(&mut replace)));
            outputs.into_iter().map(|output| Some(b.value(output?))).collect()
        }
        "Cast" => vec![Some(cast(site, b, context)?)],
        "Shape" | "Size" => {
            vec![Some(b.redone(held(b.input(0).ok_or(NotMine)?, context)?, |_| {}))]
        }
        "If" => restored(
            site,
            Branches::of(site, b)?
                .rebuilt(|outputs| outputs.into_iter().map(widen).collect())
                .into_iter()
                .map(Some),
        )?,
        "Loop" => restored(site, Repetition::of(site, b)?.converted(widen).into_iter().map(Some))?,
        "ConstantOfShape" => {
            let value = site.tensor("value").and_then(widened_constant).ok_or(NotMine)?;
            restored(
                site,
                [Some(b.redone(b.input(0).ok_or(NotMine)?, |node| {
                    node.set_attribute("value", value)
                }))],
            )?
        }
        _ => {
            mine_if(
                !site.has_subgraphs()
                    && site.operands().any(|it| it.element.and_then(stand_in).is_some()),
            )?;
            restored(site, with_inputs(b, site.inputs.len(), |_, input| widen(input)))?
        }
    };
    let outputs = outputs.into_iter().map(|output| Some(output?.id)).collect();
    Ok(Patch::of_values(outputs, "now computes in a wider type")
        .assuming(has(Element::Uint64).then_some(BELOW_SIGN_BIT)))
}

/// A uint8 input of the model that a subgraph reads. TensorRT allows that only in the main graph.
fn captured_input(site: &Site, b: &Builder, context: &Context) -> Option<ValueId> {
    let is_uint8_input = |&value: &ValueId| {
        let fact = b.fact(value);
        fact.element == Some(Element::Uint8)
            && !fact.is_stored()
            && context.placed.producer(value).is_none()
    };
    site.captures().into_iter().find(is_uint8_input)
}

fn widen(value: Expr) -> Expr {
    value.fact().element.and_then(stand_in).map_or(value, |wide| value.cast(wide))
}

/// The outputs in the types that the node's had. Whatever reads them undoes these Casts.
fn restored<'b>(
    site: &Site,
    outputs: impl IntoIterator<Item = Option<Expr<'b>>>,
) -> Result<Vec<Option<Expr<'b>>>, NoPatch> {
    let restore =
        |(position, output): (usize, Option<Expr<'b>>)| match (output, site.result(position)) {
            (Some(output), Some(was)) => Ok(Some(output.cast(was.element.ok_or(NotMine)?))),
            _ => Ok(None),
        };
    outputs.into_iter().enumerate().map(restore).collect()
}

fn cast<'b>(site: &Site, b: &'b Builder, context: &Context) -> Result<Expr<'b>, NoPatch> {
    let (input, to) = b.input(0).zip(site.result(0).and_then(|it| it.element)).ok_or(NotMine)?;
    if site.element(0).and_then(stand_in).is_some() {
        return Ok(held(input, context)?.cast(to));
    }
    if !site.results().any(is_byte) {
        return Err(in_interface(to));
    }
    // From float32 every release casts to 8 bits, and the values now fit.
    Ok(fitted(input, to, context).float().cast(to))
}

fn in_interface(element: Element) -> NoPatch {
    declined(
        format!("it is one of the model's own {element} tensors, whose types must stay"),
        "Export it as int32 or int64.",
    )
}

fn fitted<'b>(value: Expr<'b>, narrow: Element, context: &Context) -> Expr<'b> {
    match fits(value.id, narrow, value.builder, context.placed) {
        true => value.cast(stand_in(narrow).unwrap_or(narrow)),
        false => wrapped(value, narrow),
    }
}

/// A narrow value in its stand-in, computed without reading it.
fn held<'b>(value: Expr<'b>, context: &Context) -> Result<Expr<'b>, NoPatch> {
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
    context.placed.producer(value.id).ok_or_else(|| in_interface(narrow))?;
    let source = context.placed.made_by(value.id, "Cast").and_then(|cast| cast.input(0));
    Ok(fitted(b.value(source.ok_or(NotMine)?), narrow, context))
}
