//! Guesses which of our operators an unknown node is. The guess is only ever suggested.

use trtmend_contract::{Contract, Form};
use trtmend_ir::infer::InferredNode;

use crate::catalog::Catalog;

/// The share of letter pairs that two names have in common, from which one suggests the other.
const ALIKE: f64 = 0.5;

/// A value for `--map`: the operator with the most similar name or else the only one whose inputs fit.
pub fn likely_mapping(node: &InferredNode, catalog: &Catalog) -> Option<String> {
    let named = |operator: &Contract| {
        let others = catalog
            .spellings()
            .iter()
            .filter(|it| it.mapping.operator == operator.name)
            .flat_map(|it| &it.names)
            .map(String::as_str);
        others.chain([operator.name]).map(|name| likeness(name, &node.op)).fold(0.0, f64::max)
    };
    let mut fitting = catalog.contracts().filter(|operator| fits(operator, node));
    let only_fit = fitting.next().filter(|_| fitting.next().is_none());
    let operator = most_alike(catalog.contracts(), |it| named(it)).or(only_fit)?;

    let mut mapping = format!("{}={}", node.qualified_op(), operator.name);
    let is_ours = |name: &str| operator.attributes.iter().any(|it| it.name == name);
    for wanted in operator.attributes.iter().filter(|it| node.attribute(it.name).is_none()) {
        let theirs =
            node.attributes.iter().map(|it| it.name.as_str()).filter(|name| !is_ours(name));
        match most_alike(theirs, |name| likeness(name, wanted.name)) {
            Some(name) if !mapping.contains(&format!("@{name}")) => {
                mapping += &format!(",{}=@{name}", wanted.name)
            }
            _ if wanted.default.is_none() => mapping += &format!(",{}=VALUE", wanted.name),
            _ => {}
        }
    }
    Some(mapping)
}

fn most_alike<T>(candidates: impl Iterator<Item = T>, score: impl Fn(&T) -> f64) -> Option<T> {
    let scored = candidates.map(|candidate| (score(&candidate), candidate));
    scored.filter(|it| it.0 >= ALIKE).max_by(|a, b| a.0.total_cmp(&b.0)).map(|it| it.1)
}

fn likeness(a: &str, b: &str) -> f64 {
    let [a, b] = [a, b].map(|name| name.to_lowercase().replace('_', ""));
    strsim::sorensen_dice(&a, &b)
}

fn fits(operator: &Contract, node: &InferredNode) -> bool {
    let has_ranks = |form: &Form| {
        (0..form.inputs.len()).all(|it| node.rank(it).is_some_and(|rank| form.admits(it, rank)))
    };
    let has_type = |(position, input): (usize, &trtmend_contract::Input)| {
        node.element(position)
            .and_then(|it| it.to_contract())
            .is_some_and(|it| input.elements.contains(&it))
    };
    (node.inputs.len(), node.outputs.len()) == (operator.inputs.len(), operator.outputs.len())
        && operator.inputs.iter().enumerate().all(has_type)
        && operator.forms.iter().any(has_ranks)
}
