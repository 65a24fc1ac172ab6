//! If, Loop and Scan.

use super::{Content, Dim, Fact, Facts, axis_from_front};
use crate::graph::{Element, Graph, Node, ValueId, Values};

/// Each level may infer its body several times over, so deeper loops keep only their types.
const DEEPEST_PRECISE_LOOP: usize = 4;

pub fn infer(node: &Node, facts: &mut Facts, values: &Values) -> Option<Vec<Fact>> {
    let inferred = match node.standard_op() {
        "If" => branches(node, facts, values),
        "Loop" => repeat(node, facts, values),
        "Scan" if node.opset >= 9 => scan(node, facts, values),
        _ => None,
    };
    if inferred.is_none() {
        for graph in node.subgraphs() {
            graph
                .inputs
                .iter()
                .for_each(|&it| facts.set(it, Fact::of_opaque(&values[it].declared)));
            facts.infer_graph(graph, values);
        }
    }
    inferred
}

fn branches(node: &Node, facts: &mut Facts, values: &Values) -> Option<Vec<Fact>> {
    let (then, otherwise) = (node.graph("then_branch")?, node.graph("else_branch")?);
    let condition = facts.get(node.input(0)?).int();
    facts.infer_graph(then, values);
    facts.infer_graph(otherwise, values);
    let output = |(&then, &otherwise): (&ValueId, &ValueId)| match condition {
        Some(0) => facts.get(otherwise).without_content(),
        Some(_) => facts.get(then).without_content(),
        None => facts.get(then).either(facts.get(otherwise)),
    };
    Some(then.outputs.iter().zip(&otherwise.outputs).map(output).collect())
}

fn repeat(node: &Node, facts: &mut Facts, values: &Values) -> Option<Vec<Fact>> {
    let body = node.graph("body")?;
    let [iteration, condition, carried @ ..] = &body.inputs[..] else { return None };
    let (next, scanned) = body.outputs.get(1..)?.split_at_checked(carried.len())?;
    // Bodies declare these two as scalars or as vectors of one element, and runtimes follow that.
    let counter = |value: ValueId, element| {
        let rank = values[value].declared.shape.as_ref().map_or(0, Vec::len);
        Fact::new(Some(element), Some(vec![1.into(); rank]))
    };
    let content = Some(Content::Symbolic([Dim::trip(*iteration)].into()));
    facts.set(*iteration, Fact { content, ..counter(*iteration, Element::Int64) });
    facts.set(*condition, counter(*condition, Element::Bool));
    let mut outputs = settle(body, node.inputs.get(2..)?, carried, next, facts, values)?;
    outputs.extend(scanned.iter().map(|&value| stack(facts.get(value), 0, Dim::some_length())));
    Some(outputs)
}

fn scan(node: &Node, facts: &mut Facts, values: &Values) -> Option<Vec<Fact>> {
    let body = node.graph("body")?;
    let states = node.inputs.len().checked_sub(node.int("num_scan_inputs")?.try_into().ok()?)?;
    let (carried, slices) = body.inputs.split_at_checked(states)?;
    let (next, scanned) = body.outputs.split_at_checked(states)?;
    let axis =
        |name, position| node.ints(name).and_then(|it| it.get(position)).copied().unwrap_or(0);
    let mut trips = Dim::some_length();
    for (position, &slice) in slices.iter().enumerate() {
        let whole = facts.get(node.input(states + position)?);
        let mut shape = whole.shape.as_deref().map(<[Dim]>::to_vec);
        if let Some(shape) = &mut shape {
            trips = shape.remove(axis_from_front(axis("scan_input_axes", position), shape.len())?);
        }
        facts.set(slice, Fact::new(whole.element, shape));
    }
    let mut outputs = settle(body, &node.inputs[..states], carried, next, facts, values)?;
    for (position, &value) in scanned.iter().enumerate() {
        outputs.push(stack(facts.get(value), axis("scan_output_axes", position), trips.clone()));
    }
    Some(outputs)
}

/// Finds what holds for the carried values on every iteration, and leaves the body inferred so.
///
/// It starts from the initial values' shapes and forgets each length that the body does not give
/// back. What is left holds by induction.
fn settle(
    body: &Graph,
    initial: &[Option<ValueId>],
    carried: &[ValueId],
    next: &[ValueId],
    facts: &mut Facts,
    values: &Values,
) -> Option<Vec<Fact>> {
    let is_precise = facts.loop_depth < DEEPEST_PRECISE_LOOP;
    let start = |value: &Option<ValueId>| {
        let fact = facts.get((*value)?);
        Some(if is_precise { fact.without_content() } else { Fact::new(fact.element, None) })
    };
    let initial: Vec<_> = initial.iter().map(start).collect::<Option<_>>()?;
    if initial.len() != carried.len() {
        return None;
    }
    let mut assumed = initial.clone();
    facts.loop_depth += 1;
    loop {
        carried.iter().zip(&assumed).for_each(|(&value, fact)| facts.set(value, fact.clone()));
        facts.infer_graph(body, values);
        let mut holds = true;
        for ((assumed, initial), &next) in assumed.iter_mut().zip(&initial).zip(next) {
            let widened = assumed.either(facts.get(next));
            if kept_lengths(&widened, initial) != kept_lengths(assumed, initial) {
                (*assumed, holds) = (widened, false);
            }
        }
        if holds {
            facts.loop_depth -= 1;
            // A forgotten length after the loop is not the one that the body saw last.
            return Some(
                assumed.iter().zip(&initial).map(|(it, initial)| it.either(initial)).collect(),
            );
        }
    }
}

/// On how many axes `fact` still has the initial length; `None` once its rank is forgotten.
fn kept_lengths(fact: &Fact, initial: &Fact) -> Option<usize> {
    let (shape, initial) = (fact.shape.as_ref()?, initial.shape.as_ref()?);
    Some(shape.iter().zip(initial.iter()).filter(|(a, b)| a == b).count())
}

/// One value from each of `trips` iterations, stacked along `axis`.
fn stack(each: &Fact, axis: i64, trips: Dim) -> Fact {
    let stacked = each.shape.as_deref().and_then(|shape| {
        let mut shape = shape.to_vec();
        shape.insert(axis_from_front(axis, shape.len() + 1)?, trips);
        Some(shape)
    });
    Fact::new(each.element, stacked)
}
