//! What goes wrong in a model that another tool has converted to 16 bits.

use std::collections::BTreeMap;

use trtmend_ir::graph::{Element, Model, Node};
use trtmend_ir::infer::Facts;

use crate::engine::{Check, Finding, Judge};
use crate::options::Options;
use crate::precision::flow::{Flow, Need};

pub static HALF_PRECISION: Check = Check {
    name: "half-precision",
    blocks: false,
    doc: "\
Coordinates, a sampling grid, boxes or an index are computed in 16 bits after the last convolution or matrix product, or an
epsilon has become 0 or nearly so. The warning names the first such node of each kind.",
    judge: Judge::Inferred(half_precision),
};

const REMEDY: &str = "Start from the float32 model, and let `trtmend fix --precision` convert it.";

fn half_precision(model: &Model, facts: &Facts, options: &Options) -> Vec<Finding> {
    let is_narrow =
        |value| matches!(facts.get(value).element, Some(Element::Float16 | Element::Bfloat16));
    if !model.nodes().iter().any(|it| it.inputs.iter().flatten().copied().any(is_narrow)) {
        return Vec::new();
    }
    let flow = Flow::of(model, facts, &options.catalog);
    // A maximum or a threshold of narrow scores is as good as those are.
    let is_hazard = |node: &Node, need| {
        need != Need::Index
            || matches!(node.standard_op(), "Ceil" | "Floor" | "Round")
            || node.standard_op() == "Cast"
                && node.defined().any(|it| facts.get(it).element.is_some_and(Element::is_index))
    };
    let ends = flow.nodes.iter().enumerate().flat_map(|(number, node)| {
        let own = flow.own_needs(node).into_iter().filter(|it| is_hazard(node, it.1));
        own.map(move |(value, need)| (value, (need, number)))
    });
    let (epsilons, others): (Vec<_>, Vec<_>) = ends.partition(|it| it.1.0 == Need::Epsilon);
    let epsilons =
        epsilons.into_iter().filter(|it| facts.get(it.0).element == Some(Element::Float16));
    let is_rounded_early =
        |value| is_narrow(value) && flow.producer(value).is_none_or(|it| !flow.is_layer(it));
    let others = flow
        .sources(others, |it| flow.is_layer(it))
        .into_iter()
        .filter(|it| is_rounded_early(it.0));

    let mut firsts = BTreeMap::new();
    for (_, (need, number)) in epsilons.chain(others) {
        firsts.entry(need).and_modify(|first| *first = number.min(*first)).or_insert(number);
    }
    let found = |(need, number): (Need, usize)| {
        let cause = match need {
            Need::Geometry => {
                "its coordinates pass through 16 bits, which keep three digits at most"
            }
            Need::Epsilon => {
                "its epsilon is 0 or nearly so in float16, so a later division can give NaN"
            }
            Need::Index => {
                "it makes whole numbers of 16-bit floats, which skip some from 2049 on at the latest"
            }
        };
        Finding::new(cause, REMEDY).at(flow.nodes[number], &model.values)
    };
    firsts.into_iter().map(found).collect()
}
