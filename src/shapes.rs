//! Bounds on dynamic inputs, in trtexec's spelling.

use std::fmt;
use std::str::FromStr;

use crate::graph::Model;
use crate::{Error, Options};

/// A shape for each of some inputs. Parsed from trtexec's spelling, `x:1x3x8,y:1x4`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Shapes(Vec<(String, Vec<i64>)>);

/// Bounds for every dynamic input of a model.
#[derive(Debug, Default)]
pub(crate) struct Profile {
    pub min: Shapes,
    pub max: Shapes,
    /// The inputs that the user gave no bound for, whose dynamic axes are 1 here.
    pub guessed: Vec<String>,
}

impl Shapes {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn get(&self, input: &str) -> Option<&Vec<i64>> {
        self.0.iter().find(|(name, _)| name == input).map(|(_, shape)| shape)
    }
}

impl Profile {
    /// Checks the user's bounds against the model's inputs, and completes them.
    pub fn new(model: &Model, options: &Options) -> Result<Self, Error> {
        let invalid = |message| Err(Error::InvalidOption(message));
        let inputs: Vec<_> = model.fed_inputs().into_iter().map(|it| &model.values[it]).collect();
        for (name, shape) in options.min_shapes.0.iter().chain(&options.max_shapes.0) {
            let Some(input) = inputs.iter().find(|input| input.name == *name) else {
                let names: Vec<_> = inputs.iter().map(|input| &input.name).collect();
                return invalid(format!(
                    "a shape is given for {name:?}, but the inputs are {names:?}"
                ));
            };
            let Some(declared) = &input.declared.shape else { continue };
            let fits = |(dim, given): (&Option<i64>, &i64)| dim.is_none_or(|dim| dim == *given);
            if declared.len() != shape.len() || !declared.iter().zip(shape).all(fits) {
                let declared = spell(
                    declared.iter().map(|dim| dim.map_or("?".to_owned(), |it| it.to_string())),
                );
                return invalid(format!(
                    "{name:?} is {declared}, so it cannot be {}",
                    spell(shape)
                ));
            }
        }
        let mut profile = Self::default();
        for input in inputs {
            let (name, declared) =
                (&input.name, input.declared.shape.as_deref().unwrap_or_default());
            if !declared.contains(&None) {
                continue;
            }
            let ones: Vec<_> = declared.iter().map(|dim| dim.unwrap_or(1)).collect();
            let (min, max) = (options.min_shapes.get(name), options.max_shapes.get(name));
            if max.is_none() {
                profile.guessed.push(name.clone());
            }
            let (min, max) = (min.or(max).unwrap_or(&ones), max.or(min).unwrap_or(&ones));
            if min.iter().zip(max).any(|(min, max)| min > max) {
                let (min, max) = (spell(min), spell(max));
                return invalid(format!(
                    "the smallest shape of {name:?}, {min}, exceeds its largest, {max}"
                ));
            }
            profile.min.0.push((name.clone(), min.clone()));
            profile.max.0.push((name.clone(), max.clone()));
        }
        Ok(profile)
    }
}

fn spell(shape: impl IntoIterator<Item = impl ToString>) -> String {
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
