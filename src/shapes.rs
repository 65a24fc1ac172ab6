//! Bounds on dynamic inputs, in trtexec's spelling.

use std::fmt;
use std::str::FromStr;

use trtmend_ir::error::Error;
use trtmend_ir::graph::{Declaration, Model};

/// A shape for each of some inputs. Parsed from trtexec's spelling, `x:1x3x8,y:1x4`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Shapes(pub(crate) Vec<(String, Vec<i64>)>);

impl Shapes {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn get(&self, input: &str) -> Option<&Vec<i64>> {
        self.0.iter().find(|(name, _)| name == input).map(|(_, shape)| shape)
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
        let entry = |entry: &str| {
            // The last colon, since names from TensorFlow end in `:0`.
            let (name, shape) = entry.trim().rsplit_once(':')?;
            let name = name.strip_prefix('\'').and_then(|it| it.strip_suffix('\'')).unwrap_or(name);
            let length = |text: &str| text.parse().ok().filter(|&length| length >= 0);
            let shape = match shape {
                "" | "scalar" => Vec::new(),
                _ => shape.split('x').map(length).collect::<Option<_>>()?,
            };
            Some((name.to_owned(), shape))
        };
        let mut shapes = Self::default();
        for text in text.split_terminator(',') {
            let Some((name, shape)) = entry(text) else {
                return Err(Error::InvalidOption(format!("{text:?} is not a shape like x:1x3x8")));
            };
            if shapes.get(&name).is_some() {
                return Err(Error::InvalidOption(format!("{name:?} is given two shapes")));
            }
            shapes.0.push((name, shape));
        }
        Ok(shapes)
    }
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
    fn refuses_malformed_shapes() {
        for text in [",", "x", "x:1x", "x:-1x3", "x:1,3", "x:1,x:2", "x:1X3"] {
            assert!(text.parse::<Shapes>().is_err(), "{text}");
        }
    }
}
