//! Some exporters and graph editors leave nodes out of order.

use rustc_hash::FxHashMap;

use crate::error::{Result, invalid_model};
use crate::graph::{Node, Values};

#[derive(Clone, Copy, PartialEq)]
enum State {
    Waiting,
    Entered,
    Placed,
}

/// Puts each node after those that it reads. Nodes that are in order stay as they are.
pub fn sort(nodes: Vec<Node>, values: &Values) -> Result<Vec<Node>> {
    let mut producers = FxHashMap::default();
    for (position, node) in nodes.iter().enumerate() {
        producers.extend(node.defined().map(|value| (value, position)));
    }
    let mut states = vec![State::Waiting; nodes.len()];
    let mut order = Vec::with_capacity(nodes.len());
    let mut stack: Vec<usize> = (0..nodes.len()).rev().collect();
    while let Some(&position) = stack.last() {
        if states[position] != State::Waiting {
            if std::mem::replace(&mut states[position], State::Placed) == State::Entered {
                order.push(position);
            }
            stack.pop();
            continue;
        }
        states[position] = State::Entered;
        let mut in_cycle = None;
        nodes[position].for_each_read(|value| match producers.get(&value) {
            Some(&producer) if states[producer] == State::Waiting => stack.push(producer),
            Some(&producer) if states[producer] == State::Entered => in_cycle = Some(value),
            _ => {}
        });
        if let Some(value) = in_cycle {
            invalid_model!("the graph has a cycle: {:?} depends on itself", values[value].name);
        }
    }
    if order.is_sorted() {
        return Ok(nodes);
    }
    let mut nodes = nodes;
    Ok(order.into_iter().map(|position| std::mem::take(&mut nodes[position])).collect())
}
