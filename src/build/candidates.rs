//! What the search can ask of the driver, for a part that fails.

use std::collections::BTreeSet;

use trtmend_ir::graph::Node;

use super::failure::Failure;
use super::mending::{Mended, origins};
use super::profile::Job;
use crate::engine::{AllProducers, Grade, Harm, Pattern, Phase, Request, Rule};
use crate::rules;
use crate::rules::on_request::{CHEAP, COSTLY, UNNESTING};

/// Each rule for each node of the part, cheapest first. Most will not apply, which costs no build.
pub fn spellings(part: &Job, failure: &Failure, earlier: &[Request]) -> Vec<Request> {
    let mut nodes = part.model.nodes();
    let producers = AllProducers::of(&nodes, &part.model.values);
    // An error shows at the last of the nodes that cause it.
    nodes.reverse();
    nodes.retain(|node| node.standard_op() != "Constant");
    nodes.sort_by_key(|node| !failure.names(node, &part.model.values));
    let (facts, mut seen) = (part.facts(None), BTreeSet::new());
    let pattern = |node| Pattern::of(node, &facts, &producers);
    let patterns: Vec<_> =
        nodes.into_iter().map(pattern).filter(|it| seen.insert(it.clone())).collect();

    // What has helped at one place, and now helps at a similar one, goes to all such places.
    let helped = earlier.iter().filter(|it| !it.is_omission);
    let again = helped.map(|it| (it.rule, it.pattern.loosened()));
    let needless = rules::all().filter(|rule| rule.phase == Phase::Lower && is_unconditional(rule));
    let rules = CHEAP.iter().copied().chain(needless).chain(COSTLY.iter().copied());
    let new = rules.flat_map(|rule| patterns.iter().map(move |it| (rule, it.clone())));
    let mut asked = BTreeSet::new();
    let pairs = again.chain(new).filter(|(rule, it)| asked.insert((rule.about.name, it.clone())));
    pairs.map(|(rule, pattern)| request(rule, pattern, false, failure)).collect()
}

/// Spellings of the Ifs and Loops that the part was cut out of, the innermost first.
pub fn surroundings(part: &Job, failure: &Failure, whole: &Job) -> Vec<Request> {
    let defined: BTreeSet<_> = part.model.nodes().into_iter().flat_map(Node::defined).collect();
    let is_in_part = |node: &Node| node.defined().any(|value| defined.contains(&value));
    let surrounds = |node: &&Node| {
        let mut holds_some = false;
        node.walk(&mut |inner| holds_some |= is_in_part(inner));
        holds_some && !is_in_part(node)
    };
    let (nodes, facts) = (whole.model.nodes(), whole.facts(None));
    let producers = AllProducers::of(&nodes, &whole.model.values);
    let patterns =
        nodes.iter().copied().rev().filter(surrounds).map(|it| Pattern::of(it, &facts, &producers));
    let each_rule =
        |it: Pattern| UNNESTING.iter().map(move |rule| request(rule, it.clone(), false, failure));
    patterns.flat_map(each_rule).collect()
}

/// Each kind of our own patches that made the part, or what it reads, the last first.
pub fn omissions(part: &Job, failure: &Failure, whole: &Mended) -> Vec<Request> {
    let mut touched = origins(&part.model);
    part.model.graph.walk(&mut |node| touched.extend(node.inputs.iter().flatten()));
    let mut asked = BTreeSet::new();
    let patches = whole.run.journal.applied.iter().rev();
    patches
        .filter(|it| it.origin.iter().chain(&it.output).any(|value| touched.contains(value)))
        .filter(|it| may_be_left_out(it.rule, &it.op) && asked.insert((it.rule.about.name, &it.op)))
        .map(|it| request(it.rule, Pattern::of_operator(&it.op), true, failure))
        .collect()
}

fn is_unconditional(rule: &Rule) -> bool {
    rule.about.grade != Grade::ReliesOnBound && !rule.repairs.is_empty()
}

/// Without the others, the model would be invalid, or could build and compute something else.
fn may_be_left_out(rule: &Rule, op: &str) -> bool {
    let mut restrictions = rules::restrictions_on(op).iter();
    let is_repaired = |name| rule.repairs.iter().any(|it| it.name == name);
    matches!(rule.phase, Phase::Simplify | Phase::Recognize | Phase::Lower)
        && !restrictions.any(|it| matches!(it.harm, Harm::Wrong { .. }) && is_repaired(it.name))
}

fn request(rule: &'static Rule, pattern: Pattern, is_omission: bool, failure: &Failure) -> Request {
    Request { rule, pattern, is_omission, builder_said: failure.message.clone() }
}
