//! Why a build failed, and whether two builds failed alike.

use std::collections::BTreeSet;
use std::time::Duration;

use trtmend_ir::graph::{Node, Values};

use super::process::{Notes, Silence, Stage};

/// TensorRT logs these beside an error, or for want of a GPU that it does not need.
const NOISE: &[&str] = &["While parsing node", "--- Begin node", "--- End node", "cudaError 35"];

const LONGEST_MESSAGE: usize = 600;

#[derive(Clone)]
pub struct Failure {
    pub kind: Kind,
    /// The first error, on one line.
    pub message: String,
    /// Every error, the first on a line of its own, in which nodes may be named.
    text: String,
    /// How long the build had run.
    pub after: Duration,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Rejected(Stage),
    Crashed(Stage),
    TimedOut,
    /// There is an engine, but an output has another shape than the model's.
    WrongShape,
}

impl Failure {
    /// `errors` are those that TensorRT returned.
    pub fn rejected(errors: &[String], notes: &Notes) -> Self {
        let all = [errors, &notes.logged].concat();
        let errors = lines_of(&all);
        let message = errors.first().map_or("it gave no reason", String::as_str);
        Self::new(Kind::Rejected(notes.stage), message, [&errors[..], &all].concat().join("\n"))
    }

    pub fn silent(silence: &Silence, notes: &Notes) -> Self {
        let kind = match silence {
            Silence::Ended(..) => Kind::Crashed(notes.stage),
            Silence::TimedOut(_) => Kind::TimedOut,
        };
        let errors = lines_of(&notes.logged);
        let logged = errors.first().map(|it| format!(". It had logged: {it}")).unwrap_or_default();
        Self::new(kind, &format!("{silence}{logged}"), errors.join("\n"))
    }

    pub fn new(kind: Kind, message: &str, text: String) -> Self {
        let kept = &message[..message.floor_char_boundary(LONGEST_MESSAGE)];
        let cut = if kept.len() < message.len() { "..." } else { "" };
        Self { kind, message: format!("{kept}{cut}"), text, after: Duration::ZERO }
    }

    pub fn taking(self, after: Duration) -> Self {
        Self { after, ..self }
    }

    /// Whether the parser alone shows it.
    pub fn is_in_parser(&self) -> bool {
        matches!(self.kind, Kind::Rejected(Stage::Parse) | Kind::Crashed(Stage::Parse))
    }

    /// Whether this is the same error, although it may name other tensors, layers and lengths.
    pub fn is_like(&self, other: &Self) -> bool {
        self.kind == other.kind
            && (!matches!(self.kind, Kind::Rejected(_)) || self.signature() == other.signature())
    }

    pub fn names(&self, node: &Node, values: &Values) -> bool {
        // What the parser calls a node that has no name.
        let unnamed = || format!("node_of_{}", node.label(values));
        let name = if node.name.is_empty() { unnamed() } else { node.name.clone() };
        let continues = |it: char| it.is_alphanumeric() || it == '_' || it == '/';
        let is_whole = |(start, _): (usize, &str)| {
            !self.text[..start].ends_with(continues)
                && !self.text[start + name.len()..].starts_with(continues)
        };
        // A bare number is more likely a length.
        let is_named = name.parse::<u64>().is_err() && self.text.match_indices(&name).any(is_whole);
        // The parser also gives a node's first output.
        let is_given = |value| self.text.contains(&format!("-> \"{}\"", values[value].name));
        is_named || node.output(0).is_some_and(is_given)
    }

    /// The places in TensorRT's source that the first error gives or, without any, its plain words.
    fn signature(&self) -> BTreeSet<&str> {
        let first = self.text.lines().next().unwrap_or_default();
        let is_place = |word: &&str| [".cpp:", ".h:", ".cu:"].iter().any(|it| word.contains(it));
        let places: BTreeSet<_> = first.split([' ', '[', ']', '(', ')']).filter(is_place).collect();
        if !places.is_empty() {
            return places;
        }
        // Names of layers hold digits or signs, or stand in brackets.
        let outside = first.split(['[', '{']).map(|it| it.rsplit([']', '}']).next().unwrap_or(it));
        let is_plain = |word: &&str| word.len() > 3 && word.chars().all(char::is_alphabetic);
        outside.flat_map(str::split_whitespace).filter(is_plain).collect()
    }
}

/// Each error on one line, without the noise.
fn lines_of(errors: &[String]) -> Vec<String> {
    let is_noise = |line: &str| NOISE.iter().any(|noise| line.contains(noise));
    let line = |error: &String| {
        let kept = error.lines().filter(|it| !is_noise(it));
        kept.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
    };
    let starts_with_news = |error: &&String| error.lines().next().is_some_and(|it| !is_noise(it));
    errors.iter().filter(starts_with_news).map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn logged(error: &str) -> Failure {
        let noise = "[checkMacros.cpp::catchCudaError::250] (cudaError 35: no driver)";
        let logged = vec![noise.to_owned(), error.to_owned()];
        Failure::rejected(&[], &Notes { stage: Stage::Build, logged, guessed: Vec::new() })
    }

    #[test]
    fn errors_from_one_place_are_alike() {
        let error = |line, tensor| logged(&format!("Myelin ([type.cpp:{line}: infer] at {tensor}"));
        assert!(error(186, "first").is_like(&error(186, "second")));
        assert!(!error(186, "first").is_like(&error(187, "first")));
    }

    #[test]
    fn errors_without_a_place_are_alike_by_their_words() {
        let missing =
            |layers| logged(&format!("Could not find any for {{ForeignNode[{layers}]}}."));
        assert!(missing("stem + head").is_like(&missing("/a/Conv_1.../b/Add")));
        assert!(!missing("stem").is_like(&logged("Could not allocate for {ForeignNode[stem]}.")));
    }

    #[test]
    fn a_name_counts_only_as_a_whole() {
        let failure = logged("{ForeignNode[/a/Conv_12.../b/Add]} has 12 axes");
        let names = |name: &str| {
            failure.names(&Node { name: name.to_owned(), ..Node::default() }, &Values::default())
        };
        assert!(names("/a/Conv_12") && names("/b/Add"));
        assert!(!names("/a/Conv_1") && !names("/Add") && !names("12"));
    }
}
