//! Decides which of the conventions that share a node's name is the node's, or declines to.

use trtmend_ir::graph::{Element, Node, ValueId};
use trtmend_ir::infer::{Fact, InferredNode};
use trtmend_ir::target::is_standard_operator;

use super::is_foreign;
use super::reading::{Reading, is_declared_wider};
use crate::engine::NoPatch::{self, NotMine};
use crate::engine::{Context, Outcome, declined, mine_if};
use crate::spelling::{Sign, Spelling};

/// Operators that keep a tensor's axes, and what kind of quantity it is.
const TRANSPARENT: &[&str] = &[
    "Add",
    "BatchNormalization",
    "Cast",
    "Clip",
    "Concat",
    "Identity",
    "LeakyRelu",
    "Max",
    "Relu",
];

/// Through how many of those a sign counts.
const FARTHEST_SIGN: usize = 4;

/// A meaning that fits the node itself.
struct Candidate<'a> {
    spelling: &'a Spelling,
    reading: Reading<'a>,
    results: Vec<Fact>,
    /// Whether the node's domain, or a sign in the model, speaks for it.
    is_attested: bool,
}

/// Replaces a node whose name is among the spellings of an operator that `is_wanted`.
pub fn by_spelling(cx: &Context, is_wanted: impl Fn(&str) -> bool) -> Outcome {
    mine_if(!is_standard_operator(cx.standard_op()))?;
    let spellings = cx.options.catalog.spellings().iter();
    let mut spellings =
        spellings.filter(|it| it.names(cx) && is_wanted(&it.mapping.operator)).peekable();
    mine_if(spellings.peek().is_some() && is_foreign(cx) && cx.options.mapping(cx).is_none())?;
    let spellings = spellings.filter(|it| it.sign.as_ref().is_none_or(|sign| shows(sign, cx)));
    let chosen = choose(candidates(spellings, cx, cx)?, cx)?;
    let assumption = format!(
        "{} is as `{}` says.",
        cx.qualified_op(),
        map_option(cx, &chosen.spelling.settings)
    );
    Ok(chosen.reading.write(cx)?.assuming(Some(assumption)))
}

/// The different meanings that fit, or why the first does not.
fn candidates<'a>(
    spellings: impl Iterator<Item = &'a Spelling>,
    node: &'a InferredNode<'a>,
    cx: &Context,
) -> Result<Vec<Candidate<'a>>, NoPatch> {
    let (mut found, mut first_refusal) = (Vec::<Candidate>::new(), None);
    for spelling in spellings {
        match candidate(spelling, node, cx) {
            Ok(new) => match found.iter_mut().find(|it| it.reading.is_same_as(&new.reading)) {
                Some(same) => same.is_attested |= new.is_attested,
                None => found.push(new),
            },
            Err(refusal) => _ = first_refusal.get_or_insert(refusal),
        }
    }
    if found.is_empty() { Err(first_refusal.unwrap_or(NotMine)) } else { Ok(found) }
}

fn candidate<'a>(
    spelling: &'a Spelling,
    node: &'a InferredNode<'a>,
    cx: &Context,
) -> Result<Candidate<'a>, NoPatch> {
    let reading = Reading::new(&spelling.mapping, node, &cx.options.catalog)?;
    if reading.drops_an_input {
        return Err(declined(
            "it has more inputs than the known nodes of its name",
            "If they do not affect the result, say with --map which `inputs` do.",
        ));
    }
    let mut results = reading.results()?;
    for (fact, &output) in results.iter_mut().zip(&node.outputs) {
        if is_declared_wider(fact, output, cx) {
            fact.element = Some(Element::Int64);
        }
    }
    Ok(Candidate { spelling, reading, results, is_attested: spelling.is_evidence() })
}

/// The one candidate that all the evidence agrees on.
fn choose<'a>(mut candidates: Vec<Candidate<'a>>, cx: &Context) -> Result<Candidate<'a>, NoPatch> {
    if candidates.len() == 1 {
        return Ok(candidates.remove(0));
    }
    let (mut possible, mut first_refusal) = (Vec::new(), None);
    for candidate in candidates {
        match cx.coincidences(candidate.results.clone(), &|later| possibilities(later, cx)) {
            Ok(count) => possible.push((count, candidate)),
            Err(refusal) => _ = first_refusal.get_or_insert(refusal),
        }
    }
    let Some(fewest) = possible.iter().map(|it| it.0).min() else {
        return Err(first_refusal.unwrap_or(NotMine));
    };
    let is_any_attested = possible.iter().any(|it| it.1.is_attested);
    let is_best =
        |(count, it): &(usize, Candidate)| *count == fewest && it.is_attested == is_any_attested;
    match (0..possible.len()).filter(|&at| is_best(&possible[at])).collect::<Vec<_>>()[..] {
        [only] => Ok(possible.swap_remove(only).1),
        _ => Err(undecided(
            cx,
            possible.iter().map(|(_, Candidate { spelling, .. })| {
                (&*spelling.settings, spelling.meaning.as_deref().unwrap_or("that describes it"))
            }),
        )),
    }
}

/// The results that a later node has in each convention of its name.
fn possibilities(node: &InferredNode, cx: &Context) -> Option<Vec<Vec<Fact>>> {
    let catalog = &cx.options.catalog;
    if let Some(mapping) = cx.options.mapping(node) {
        return Some(vec![Reading::new(mapping, node, catalog).and_then(|it| it.results()).ok()?]);
    }
    let spellings = || catalog.spellings().iter().filter(|it| it.names(node));
    // A node that no spelling accounts for says nothing about its inputs.
    let is_readable = |it: &Spelling| Reading::new(&it.mapping, node, catalog).is_ok();
    let fits_in_count = |it: &Spelling| {
        catalog
            .find(&it.mapping.operator)
            .is_some_and(|it| it.contract.check_input_count(node.inputs.len()).is_ok())
    };
    spellings()
        .find(|it| is_readable(it) && fits_in_count(it))
        .filter(|_| !node.names_a_plugin())?;
    let mut all: Vec<Vec<Fact>> = Vec::new();
    for Candidate { results, .. } in candidates(spellings(), node, cx).unwrap_or_default() {
        let is_known =
            |known: &Vec<Fact>| known.iter().zip(&results).all(|(a, b)| a.shape == b.shape);
        if !all.iter().any(is_known) {
            all.push(results);
        }
    }
    Some(all)
}

fn shows(sign: &Sign, cx: &Context) -> bool {
    match sign {
        Sign::MadeBy(op) => cx.input(0).is_some_and(|it| is_made_by(it, op, FARTHEST_SIGN, cx)),
        Sign::ReadBy(op) => cx.output(0).is_some_and(|it| is_read_by(it, op, FARTHEST_SIGN, cx)),
        Sign::Unread => !cx.needs(0),
    }
}

fn is_made_by(value: ValueId, op: &str, steps: usize, cx: &Context) -> bool {
    cx.producer(value).is_some_and(|node| {
        node.standard_op() == op
            || steps > 0
                && is_transparent(node)
                && node.input(0).is_some_and(|it| is_made_by(it, op, steps - 1, cx))
    })
}

fn is_read_by(value: ValueId, op: &str, steps: usize, cx: &Context) -> bool {
    cx.readers(value).take(FARTHEST_SIGN).any(|node| {
        node.standard_op() == op && node.input(0) == Some(value)
            || steps > 0
                && is_transparent(node)
                && node.output(0).is_some_and(|it| is_read_by(it, op, steps - 1, cx))
    })
}

fn is_transparent(node: &Node) -> bool {
    TRANSPARENT.contains(&node.standard_op())
}

/// Declines with the `--map` for each of `choices`, which are its settings and what they mean.
pub fn undecided<'a>(
    node: &Node,
    choices: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> NoPatch {
    let choice =
        |(settings, meaning)| format!("Pass `{}` if {meaning}.", map_option(node, settings));
    declined(
        "libraries give its name several meanings, and the model does not show which one it has",
        choices.into_iter().map(choice).collect::<Vec<_>>().join(" "),
    )
}

/// As it is typed into a shell.
fn map_option(node: &Node, settings: &str) -> String {
    let mapping = format!("{}={settings}", node.qualified_op());
    let is_plain = mapping.chars().all(|it| it.is_ascii_alphanumeric() || "_.:,=@-".contains(it));
    let quoted = shlex::Quoter::new().allow_nul(true).quote(&mapping).unwrap_or_default();
    format!("--map {}", if is_plain { &mapping } else { &*quoted })
}
