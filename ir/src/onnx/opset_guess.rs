//! Chooses a version of the standard operators for a file that names none.

use std::ops::RangeInclusive;

use crate::graph::{canonical_domain, first_opset};
use crate::proto::{GraphProto, ModelProto};

/// Operators that turned an attribute into a second input, and the opset that did it.
const MOVED_TO_INPUT: &[(&[&str], &str, i64)] = &[
    (&["Slice"], "starts", 10),
    (&["TopK"], "k", 10),
    (&["Pad"], "pads", 11),
    (&["Clip"], "min", 11),
    (&["Clip"], "max", 11),
    (&["Squeeze", "Unsqueeze", "ReduceSum"], "axes", 13),
    (&["Split"], "split", 13),
    (&["ReduceMean", "ReduceMax", "ReduceMin", "ReduceProd", "ReduceL2"], "axes", 18),
];

/// The opsets that the operators and the forms of the nodes allow.
pub fn possible(model: &ModelProto) -> RangeInclusive<i64> {
    let (mut oldest, mut newest) = (1, i64::MAX);
    model.graph.iter().for_each(|graph| narrow(graph, &mut oldest, &mut newest));
    oldest..=newest
}

/// The opset that exporters pair with the file's IR version, unless its nodes' forms rule that out.
pub fn likeliest(model: &ModelProto, possible: &RangeInclusive<i64>) -> i64 {
    let usual = match model.ir_version() {
        ..=2 => 1,
        3 | 4 => 9,
        5 => 10,
        6 => 11,
        7 => 13,
        8 => 17,
        _ => 18,
    };
    usual.max(*possible.start()).min(*possible.end())
}

fn narrow(graph: &GraphProto, oldest: &mut i64, newest: &mut i64) {
    for node in graph.node.iter().filter(|node| canonical_domain(node.domain()).is_empty()) {
        *oldest = first_opset(node.op_type()).max(*oldest);
        for (_, name, since) in MOVED_TO_INPUT.iter().filter(|it| it.0.contains(&node.op_type())) {
            if node.attribute.iter().any(|attribute| attribute.name() == *name) {
                *newest = (since - 1).min(*newest);
            } else if node.input.len() > 1 {
                *oldest = (*since).max(*oldest);
            }
        }
        let subgraphs = node.attribute.iter().filter_map(|attribute| attribute.g.as_deref());
        subgraphs.for_each(|subgraph| narrow(subgraph, oldest, newest));
    }
}
