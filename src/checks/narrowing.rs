//! 64-bit values that the target narrows to 32 bits, and builds all the same.

use rustc_hash::FxHashMap;
use trtmend_ir::graph::{Element, Function, Graph, Model, Node, Number, Tensor, ValueId};
use trtmend_ir::infer::{Facts, RESHAPES};
use trtmend_ir::target::Feature;

use crate::engine::{Check, Finding, Judge};
use crate::options::Options;

pub static FLOAT64: Check = Check {
    name: "float64",
    blocks: false,
    doc: "TensorRT has no float64, and silently computes in float32. The warning names the first such node.",
    judge: Judge::Inferred(float64),
};

fn float64(model: &Model, facts: &Facts, _: &Options) -> Vec<Finding> {
    let is_double = |value| facts.get(value).element == Some(Element::Double);
    let mut nodes = model.nodes().into_iter();
    let first = nodes.find(|node| {
        node.op != "Constant"
            && node.defined().chain(node.inputs.iter().flatten().copied()).any(is_double)
    });
    let finding = Finding::new(
        "it uses float64, which TensorRT computes as float32, here and in every later node",
        "Check that 7 digits are enough. The engine's float64 inputs and outputs will be float32 too.",
    );
    first.map(|node| finding.at(node, &model.values)).into_iter().collect()
}

pub static LOST_DIGITS: Check = Check {
    name: "lost-digits",
    blocks: true,
    doc: "\
The model needs float64's digits, which TensorRT does not have. It takes a float64 input, or an integer
input that it casts to float64, and then subtracts such values, removes a large offset, wraps them
into a period or casts back to int64. That is how timestamps and map coordinates are used. Float64 that
only follows from a constant or from float32 gets the warning `float64` alone.",
    judge: Judge::Lasting(lost_digits),
};

pub static CLAMPED_INTEGER: Check = Check {
    name: "clamped-integer",
    blocks: true,
    doc: "\
The model computes with an int64 constant that does not fit 32 bits, and the target has no int64. Its
parser clamps the constant. That does no harm to a mere limit, such as the end of a Slice.",
    judge: Judge::Lasting(clamped_integers),
};

/// Operators whose results are some of their inputs' elements, besides those that reshape.
const PICKING: &[&str] = &[
    "Compress",
    "Concat",
    "Expand",
    "Gather",
    "GatherElements",
    "GatherND",
    "Slice",
    "Split",
    "Tile",
    "Transpose",
];

/// From here on, float32 has no two decimals.
const LARGE_OFFSET: f64 = 65536.0;

#[derive(Clone, Copy, PartialEq)]
enum Digits {
    /// An integer input's values, in integers.
    Whole,
    /// An input's values in float64, perhaps scaled.
    Long,
    /// A large float64 constant.
    Offset,
}

fn lost_digits(model: &Model, _: &Options) -> Vec<Finding> {
    use Digits::*;
    let input = |value: ValueId| match model.values[value].declared.element? {
        Element::Double => Some((value, Long)),
        element => element.is_index().then_some((value, Whole)),
    };
    let stored = |tensor: &Tensor| {
        let is_large =
            |it| matches!(it, Number::Float(it) if it.is_finite() && it.abs() >= LARGE_OFFSET);
        (tensor.element == Element::Double && tensor.all_numbers()?.any(is_large)).then_some(Offset)
    };
    let step = |node: &Node, marks: &[Option<Digits>]| {
        let (op, first) = (node.standard_op(), marks.first().copied().flatten());
        let count = |mark| marks.iter().filter(|it| **it == Some(mark)).count();
        let to = node.int("to").and_then(Element::from_code);
        let compares = ["Equal", "Greater", "Less"].iter().any(|it| op.starts_with(it));
        match op {
            "Cast" => match (first, to) {
                (Some(Long), Some(Element::Int64)) => Err(()),
                (Some(Offset), Some(Element::Double)) => Ok(first),
                (Some(_), Some(Element::Double)) => Ok(Some(Long)),
                _ => Ok(first.filter(|&it| it == Whole && to.is_some_and(Element::is_index))),
            },
            "Mod" if first == Some(Long) && count(Long) == 1 => Err(()),
            "Sub" if count(Long) == 2 => Err(()),
            "Sub" if count(Whole) == 2 => Ok(None),
            _ if (compares || op == "Add" || op == "Sub") && count(Long) * count(Offset) > 0 => {
                Err(())
            }
            "Add" | "Concat" | "Div" | "Max" | "Min" | "Mul" | "Sub" | "Where" => {
                Ok([Long, Whole].into_iter().find(|&mark| count(mark) > 0))
            }
            "Abs" | "Ceil" | "Clip" | "CumSum" | "Floor" | "Neg" | "ReduceMax" | "ReduceMean"
            | "ReduceMin" | "Round" => Ok(first),
            _ => Ok(first.filter(|_| RESHAPES.contains(&op) || PICKING.contains(&op))),
        }
    };
    let inputs = model.fed_inputs().into_iter().filter_map(input).collect();
    let finding = Finding::new(
        "it needs the last digits of an input's values in float64, which TensorRT computes as float32",
        "Remove the offset in int64 or before the engine, and go on in float32.",
    );
    Trace::run(model, inputs, &stored, &step)
        .map(|node| finding.at(node, &model.values))
        .into_iter()
        .collect()
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Huge {
    /// An extreme of int64, which stands for "no limit". The clamped value does too.
    Extreme,
    Number,
}

fn clamped_integers(model: &Model, &Options { target, .. }: &Options) -> Vec<Finding> {
    if target.has(Feature::Int64) {
        return Vec::new();
    }
    let stored = |tensor: &Tensor| {
        let size = |number| match number {
            Number::Int(it) if it.unsigned_abs() >= i64::MAX as u64 - 1 => Some(Huge::Extreme),
            Number::Int(it) if i32::try_from(it).is_err() => Some(Huge::Number),
            _ => None,
        };
        tensor.all_numbers().filter(|_| tensor.element == Element::Int64)?.filter_map(size).max()
    };
    let step = |node: &Node, marks: &[Option<Huge>]| {
        let (op, any) = (node.standard_op(), marks.iter().copied().max().flatten());
        let is_copy = op == "Cast" && node.int("to") == Some(Element::Int64 as i64);
        let is_output = || node.defined().any(|value| model.graph.outputs.contains(&value));
        let passed = match op {
            "Clip" | "Loop" | "Max" | "Min" | "NonMaxSuppression" | "Shape" | "Size" => None,
            "Concat" | "Where" => any,
            _ if is_copy || RESHAPES.contains(&op) || PICKING.contains(&op) => {
                marks.first().copied().flatten()
            }
            "Add" | "Div" | "Mod" | "Mul" | "Sub" if any.is_some() => return Err(()),
            _ if any == Some(Huge::Number) => return Err(()),
            _ => None,
        };
        if passed == Some(Huge::Number) && is_output() { Err(()) } else { Ok(passed) }
    };
    let finding = Finding::new(
        format!("it reads an int64 constant past 2^31, which {target} clamps to 32 bits"),
        "Build with trt10.0 or later, or keep the numbers below 2^31.",
    );
    let found = Trace::run(model, FxHashMap::default(), &stored, &step);
    found.map(|node| finding.at(node, &model.values)).into_iter().collect()
}

/// From a node and the marks of its inputs, the mark of its outputs; an error if the node is harmed.
type Step<'a, Mark> = &'a dyn Fn(&Node, &[Option<Mark>]) -> Result<Option<Mark>, ()>;

/// Follows marks on values through the model as it came, into subgraphs and functions.
struct Trace<'a, 'm, Mark> {
    functions: FxHashMap<[&'m str; 3], &'m Function>,
    marks: FxHashMap<ValueId, Mark>,
    stored: &'a dyn Fn(&Tensor) -> Option<Mark>,
    step: Step<'a, Mark>,
}

impl<'a, 'm, Mark: Copy> Trace<'a, 'm, Mark> {
    /// The first node that is harmed.
    fn run(
        model: &'m Model,
        marks: FxHashMap<ValueId, Mark>,
        stored: &'a dyn Fn(&Tensor) -> Option<Mark>,
        step: Step<'a, Mark>,
    ) -> Option<&'m Node> {
        let functions = model.functions.iter().map(|it| (it.key(), it)).collect();
        Self { functions, marks, stored, step }.graph(&model.graph).err()
    }

    fn graph(&mut self, graph: &'m Graph) -> Result<(), &'m Node> {
        for (value, tensor) in &graph.initializers {
            self.set(*value, (self.stored)(tensor));
        }
        graph.nodes.iter().try_for_each(|node| self.node(node))
    }

    fn node(&mut self, node: &'m Node) -> Result<(), &'m Node> {
        let given: Vec<_> =
            node.inputs.iter().map(|input| self.marks.get(input.as_ref()?).copied()).collect();
        let called = self.functions.get(&[&*node.domain, &*node.op, &*node.overload]);
        let called = called.map(|function| &function.body);
        if called.is_none() && !node.has_subgraphs() {
            let mark = match node.tensor("value") {
                Some(tensor) => (self.stored)(tensor),
                None => (self.step)(node, &given).map_err(|()| node)?,
            };
            node.defined().for_each(|value| self.set(value, mark));
        }
        // A Loop's body has a counter and a condition before its inputs, and a condition before its outputs.
        let (skipped_inputs, skipped_outputs) =
            if node.standard_op() == "Loop" { (2, 1) } else { (0, 0) };
        for graph in called.into_iter().chain(node.subgraphs()) {
            for (&input, &mark) in graph.inputs.iter().zip(&given).skip(skipped_inputs) {
                self.set(input, mark);
            }
            self.graph(graph)?;
            for (inner, outer) in graph.outputs.iter().skip(skipped_outputs).zip(&node.outputs) {
                if let (Some(&mark), Some(outer)) = (self.marks.get(inner), outer) {
                    self.marks.insert(*outer, mark);
                }
            }
        }
        Ok(())
    }

    /// A function's values are marked anew for each call.
    fn set(&mut self, value: ValueId, mark: Option<Mark>) {
        match mark {
            Some(mark) => self.marks.insert(value, mark),
            None => self.marks.remove(&value),
        };
    }
}
