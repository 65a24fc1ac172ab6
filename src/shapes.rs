//! Bounds on dynamic inputs, in trtexec's spelling.

use std::fmt;
use std::str::FromStr;

use trtmend_ir::error::Error;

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
