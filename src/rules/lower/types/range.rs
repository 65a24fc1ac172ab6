//! Which values a tensor can hold, as far as the few nodes before it show. That spares most wrapping.

use trtmend_ir::graph::{Element, Number, ValueId};

use crate::engine::Context;

const DEEPEST: usize = 8;
const ANY: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];

/// Operators whose results are all elements of their first input.
pub const MOVING: &[&str] = &[
    "DepthToSpace",
    "Expand",
    "Flatten",
    "Gather",
    "GatherElements",
    "GatherND",
    "Identity",
    "MaxPool",
    "Reshape",
    "Slice",
    "SpaceToDepth",
    "Split",
    "Squeeze",
    "Tile",
    "Transpose",
    "Unsqueeze",
];

/// Whether every element of `value` is seen to be one that `element` holds.
pub fn fits(value: ValueId, element: Element, cx: &Context) -> bool {
    is_within(extremes(value, cx, DEEPEST), of_type(Some(element)))
}

fn is_within([least, most]: [f64; 2], bounds: [f64; 2]) -> bool {
    bounds[0] <= least && most <= bounds[1]
}

fn of_type(element: Option<Element>) -> [f64; 2] {
    element
        .and_then(Element::integer_range)
        .map_or(ANY, |it| [*it.start() as f64, *it.end() as f64])
}

fn extremes(value: ValueId, cx: &Context, depth: usize) -> [f64; 2] {
    let fact = cx.fact(value);
    let real = |number| match number {
        Number::Int(value) => value as f64,
        Number::Float(value) => value,
    };
    if let Some(numbers) = fact.constant().and_then(|it| it.numbers()) {
        let widen = |[least, most]: [f64; 2], it: f64| [least.min(it), most.max(it)];
        return numbers.into_iter().map(real).fold([ANY[1], ANY[0]], widen);
    }
    let computed = || {
        let node = cx.producer(value).filter(|node| depth > 0 && node.output(0) == Some(value))?;
        let input = |position| Some(extremes(node.input(position)?, cx, depth - 1));
        let both = || input(0).zip(input(1)).filter(|_| node.inputs.len() == 2);
        Some(match node.standard_op() {
            "Cast" if fact.element != Some(Element::Float16) => {
                input(0).map(|[x, y]| [x.floor(), y.ceil()])?
            }
            "Add" => both().map(|(x, y)| [x[0] + y[0], x[1] + y[1]])?,
            "Sub" => both().map(|(x, y)| [x[0] - y[1], x[1] - y[0]])?,
            "Max" => both().map(|(x, y)| [x[0].max(y[0]), x[1].max(y[1])])?,
            "Min" => both().map(|(x, y)| [x[0].min(y[0]), x[1].min(y[1])])?,
            "Clip" => {
                input(1).zip(input(2)).map(|(least, most)| [least[0].min(most[0]), most[1]])?
            }
            "Mod" if !node.flag("fmod") => {
                input(1).filter(|it| it[0] > 0.0).map(|it| [0.0, it[1] - 1.0])?
            }
            op if MOVING.contains(&op) => input(0)?,
            _ => return None,
        })
    };
    // A result that leaves its own type wraps around.
    let limits = of_type(fact.element);
    computed().filter(|&range| is_within(range, limits)).unwrap_or(limits)
}
