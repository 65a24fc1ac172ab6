use rustc_hash::FxHashSet;

use crate::builder::{Builder, Expr};
use crate::checks::{Fault, Surroundings};
use crate::graph::{Node, ValueId};
use crate::infer::{Fact, Site};
use crate::report::Grade;
use crate::rules::data_dependent::need_data_dependent_shapes;
use crate::rules::{About, Context, Outcome, Patch, Rule};

pub static RULE: Rule = Rule {
    about: About {
        name: "shape-from-data",
        grade: Grade::Exact,
        why: "TensorRT computes shapes on the host, where it takes only integer inputs.",
        doc: "\
Where a size, a count or a bound follows from the values of a float or bool input, it goes through a
ScatterND that changes nothing. TensorRT then computes it on the device, and waits for it there. That
needs trt8.5 or later.",
    },
    repairs: &[Fault::rejected(
        &["ConstantOfShape", "Expand", "Loop", "Pad", "Range", "Reshape", "Slice", "Split", "Tile", "TopK", "Resize"],
        |site, it| sizes(site).any(|value| reaches_host_from_floats(value, it)),
        "a size follows from the values of an input that is not an integer",
        "Compute the size outside the model, and pass it as an int64 input.",
    )],
    apply,
};

/// Operators that TensorRT runs only on the device.
const ON_DEVICE: &[&str] = &[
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

const MOST_VISITS: usize = 256;

fn size_positions(node: &Node) -> &'static [usize] {
    match node.standard_op() {
        "ConstantOfShape" | "Loop" => &[0],
        "Range" => &[0, 1, 2],
        "Resize" => &[3],
        "Slice" => &[1, 2, 4],
        _ => &[1],
    }
}

fn sizes(node: &Node) -> impl Iterator<Item = ValueId> {
    size_positions(node).iter().filter_map(|&position| node.input(position))
}

/// Whether it is seen to be made of constants and lengths alone.
fn is_from_shapes(fact: &Fact) -> bool {
    let lengths =
        || fact.integers().is_some_and(|dims| dims.iter().all(|dim| dim.lower_bound().is_some()));
    fact.constant().is_some() || fact.content.is_some() && lengths()
}

/// Whether `value` follows from the values of an input that is no index, by steps that `passes`.
fn follows_from_floats(
    value: ValueId,
    it: &Surroundings,
    passes: impl Fn(&Node, &Fact) -> bool,
) -> bool {
    let (mut pending, mut seen) = (vec![value], FxHashSet::default());
    while let Some(value) = pending.pop().filter(|_| seen.len() < MOST_VISITS) {
        let fact = it.facts.get(value);
        if is_from_shapes(fact) || !seen.insert(value) {
            continue;
        }
        match (it.producer)(value) {
            Some(node) if matches!(node.standard_op(), "Shape" | "Size") || !passes(node, fact) => {
            }
            Some(node) => pending.extend(node.inputs.iter().flatten()),
            None if fact.element.is_some_and(|element| !element.is_index())
                && it.inputs.contains(&value)
                && passes(&Node::default(), fact) =>
            {
                return true;
            }
            None => {}
        }
    }
    false
}

fn reaches_host_from_floats(value: ValueId, it: &Surroundings) -> bool {
    follows_from_floats(value, it, |node, fact| {
        node.domain.is_empty() && !ON_DEVICE.contains(&&*node.op) && fact.dims().is_some()
    })
}

pub fn is_from_float_input(value: ValueId, it: &Surroundings) -> bool {
    follows_from_floats(value, it, |_, _| true)
}

fn apply(site: &Site, b: &Builder, context: &Context) -> Outcome {
    need_data_dependent_shapes(context)?;
    let is_computed =
        |position: usize| site.operand(position).is_some_and(|it| !is_from_shapes(it));
    let positions = size_positions(site).iter().copied().filter(|&it| is_computed(it));
    let moved: Vec<_> =
        positions.filter_map(|it| Some((it, on_device(b.input(it)?, context).id))).collect();
    let outputs = b.edited(|node| {
        moved.into_iter().for_each(|(position, value)| node.inputs[position] = Some(value))
    });
    Ok(Patch::of_values(outputs, "now takes its size from the device"))
}

/// The parts of a Concat go one by one, so that the constant ones stay constant for TensorRT.
fn on_device<'b>(size: Expr<'b>, context: &Context) -> Expr<'b> {
    let b = size.builder;
    let copied = |value: Expr<'b>| {
        let flat = value.ravel();
        let copy = flat.literal(0.0).expand(flat.length(0)).place(flat.length(0).range(), flat);
        if value.fact().rank() == Some(0) { copy.item() } else { copy }
    };
    let part = |&value: &ValueId| {
        if is_from_shapes(&b.fact(value)) { b.value(value) } else { copied(b.value(value)) }
    };
    match context.placed.producer(size.id).filter(|node| node.standard_op() == "Concat") {
        Some(concat) => b.concat(&concat.inputs.iter().flatten().map(part).collect::<Vec<_>>()),
        None => copied(size),
    }
}
