//! Bounds on dynamic inputs, in trtexec's spelling.

use std::fmt;
use std::str::FromStr;

use trtmend_ir::error::Error;
use trtmend_ir::graph::{Declaration, Model};

/// Stands for a model's only input, until the model is known.
const UNNAMED: &str = "";

/// A shape for each of some inputs. Parsed from trtexec's spelling, `x:1x3x8,y:1x4`, or from
/// `x:[1, 3, 8]`. A model with one input needs no name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Shapes(pub(crate) Vec<(String, Vec<i64>)>);

impl Shapes {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn get(&self, input: &str) -> Option<&Vec<i64>> {
        self.0.iter().find(|(name, _)| name == input).map(|(_, shape)| shape)
    }

    /// Gives a shape without a name to the only input of `model`.
    pub(crate) fn name_after(&mut self, model: &Model) -> Result<(), Error> {
        let Some((name, shape)) = self.0.iter_mut().find(|it| it.0 == UNNAMED) else {
            return Ok(());
        };
        let names: Vec<_> = model.fed_inputs().iter().map(|&it| &model.values[it].name).collect();
        let [only] = names[..] else {
            let cause =
                format!("{} does not say which of the inputs {names:?} it is for", spell(&*shape));
            return Err(Error::InvalidOption(cause));
        };
        name.clone_from(only);
        Ok(())
    }

    /// Refuses a shape that is for no input of `model`, or that its input cannot have.
    pub(crate) fn check_against(&self, model: &Model) -> Result<(), Error> {
        let inputs: Vec<_> = model.fed_inputs().into_iter().map(|it| &model.values[it]).collect();
        self.0.iter().try_for_each(|(name, shape)| {
            let Some(input) = inputs.iter().find(|input| input.name == *name) else {
                let names: Vec<_> = inputs.iter().map(|input| &input.name).collect();
                let cause = format!("a shape is given for {name:?}, but the inputs are {names:?}");
                return Err(Error::InvalidOption(cause));
            };
            check_fit(name, &input.declared, shape)
        })
    }
}

/// Refuses a shape that the input `name` cannot have.
pub(crate) fn check_fit(name: &str, declared: &Declaration, shape: &[i64]) -> Result<(), Error> {
    let Some(dims) = &declared.shape else { return Ok(()) };
    let fits = |(dim, given): (&Option<i64>, &i64)| dim.is_none_or(|dim| dim == *given);
    if dims.len() == shape.len() && dims.iter().zip(shape).all(fits) {
        return Ok(());
    }
    let (declared, shape) = (spell_dynamic(dims.iter().copied()), spell(shape));
    Err(Error::InvalidOption(format!("{name:?} is {declared}, so it cannot be {shape}")))
}

pub(crate) fn spell_dynamic(shape: impl IntoIterator<Item = Option<i64>>) -> String {
    spell(shape.into_iter().map(|length| length.map_or("?".to_owned(), |it| it.to_string())))
}

pub(crate) fn spell(shape: impl IntoIterator<Item = impl ToString>) -> String {
    let lengths: Vec<_> = shape.into_iter().map(|length| length.to_string()).collect();
    if lengths.is_empty() { "scalar".to_owned() } else { lengths.join("x") }
}

impl FromStr for Shapes {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let mut entries: Vec<String> = Vec::new();
        for piece in text.trim().split_terminator(',') {
            match entries.last_mut().filter(|_| !piece.contains(':')) {
                Some(entry) => *entry += &format!(",{piece}"),
                None => entries.push(piece.to_owned()),
            }
        }
        let mut shapes = Self::default();
        for entry in &entries {
            // The last colon, since names from TensorFlow end in `:0`.
            let (name, lengths) = entry.rsplit_once(':').unwrap_or((UNNAMED, entry));
            let name = enclosed(name.trim(), ["''", "\"\""]);
            let is_bare = !entry.contains(':');
            let shape = parse_lengths(lengths).filter(|it| !(is_bare && it.is_empty()));
            let invalid = |cause| Err(Error::InvalidOption(cause));
            let Some(shape) = shape else {
                return invalid(format!("{entry:?} is not a shape like x:1x3x8"));
            };
            if is_bare && entries.len() > 1 {
                return invalid(format!("{entry:?} does not say which input it is for"));
            }
            if shapes.get(name).is_some() {
                return invalid(format!("{name:?} is given two shapes"));
            }
            shapes.0.push((name.to_owned(), shape));
        }
        Ok(shapes)
    }
}

/// From `9x4x6`, `9,4,6` or `[9, 4, 6]`. A comma beside an x, or before a 0, may mark thousands.
fn parse_lengths(text: &str) -> Option<Vec<i64>> {
    let text = enclosed(text.trim(), ["[]", "()"]).trim().trim_end_matches(',');
    if matches!(text, "" | "scalar") {
        return Some(Vec::new());
    }
    let separators: &[char] = if text.contains(',') { &[','] } else { &['x', 'X', '×'] };
    let length = |text: &str| {
        let number: i64 = text.parse().ok()?;
        (number >= 0 && (separators != [','] || number.to_string() == text)).then_some(number)
    };
    text.split(separators).map(str::trim).map(length).collect()
}

/// `text` without one of these pairs of marks around it.
fn enclosed<'a>(text: &'a str, pairs: [&str; 2]) -> &'a str {
    let inside = |pair: &str| text.strip_prefix(&pair[..1])?.strip_suffix(&pair[1..]);
    pairs.into_iter().find_map(inside).unwrap_or(text)
}

impl fmt::Display for Shapes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entry = |(name, shape): &(String, Vec<i64>)| {
            let quote = if name.contains(':') { "'" } else { "" };
            format!("{quote}{name}{quote}:{}", spell(shape))
        };
        f.write_str(&self.0.iter().map(entry).collect::<Vec<_>>().join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_and_writes_trtexec_spelling() {
        let shapes: Shapes = "x:1x3x8, 'in:0':2,other:0:4x0,k:scalar".parse().unwrap();
        assert_eq!(shapes.get("in:0"), Some(&vec![2]));
        assert_eq!(shapes.to_string(), "x:1x3x8,'in:0':2,'other:0':4x0,k:scalar");
    }

    #[test]
    fn reads_what_people_type() {
        for text in
            ["x:9,4,6,y:0", "x:[9, 4, 6], y:[0]", "x:9X4X6,y:(0,)", "x: 9 x 4 x 6, \"y\" : 0,"]
        {
            assert_eq!(text.parse::<Shapes>().unwrap().to_string(), "x:9x4x6,y:0", "{text}");
        }
    }

    #[test]
    fn refuses_malformed_and_ambiguous_shapes() {
        for text in
            [",", "x", "x:1x", "x:-1x3", "x:1,x:2", "x:1x3,4x5", "x:1,024", "x:[1,3", "1x3,y:2"]
        {
            assert!(text.parse::<Shapes>().is_err(), "{text}");
        }
    }
}
