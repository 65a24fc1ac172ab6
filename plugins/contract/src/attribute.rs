use std::borrow::Cow;
use std::fmt;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::lasting;

/// A setting of an operator, as [`attributes!`](crate::attributes) declares it. All are numbers,
/// since only those can steer a generic function body.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Attribute {
    /// The name of the ONNX attribute and of the plugin's field.
    pub name: &'static str,
    /// What it means.
    pub doc: &'static str,
    /// What it may be.
    pub kind: Kind,
    /// `None` if it must be given.
    pub default: Option<Value>,
}

/// The values that an attribute may have.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", bound(deserialize = "'de: 'static"))]
pub enum Kind {
    /// An integer that picks one of these behaviours, counting from 0.
    Choice(#[serde(deserialize_with = "lasting::list")] &'static [&'static str]),
    /// An integer in this range.
    Int(RangeInclusive<i64>),
    /// A float in this range.
    Float(RangeInclusive<f32>),
    /// A list of integers.
    Ints {
        /// How many there may be.
        count: RangeInclusive<usize>,
        /// What each may be.
        each: RangeInclusive<i64>,
    },
    /// A list of floats.
    Floats {
        /// How many there may be.
        count: RangeInclusive<usize>,
        /// What each may be.
        each: RangeInclusive<f32>,
    },
}

/// An attribute's value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
#[allow(missing_docs)]
pub enum Value {
    Int(i64),
    Float(f32),
    Ints(Cow<'static, [i64]>),
    Floats(Cow<'static, [f32]>),
}

/// The largest integer attribute: TensorRT's parser passes plugins 32 bits.
pub const LARGEST_INT: i64 = i32::MAX as i64;

impl Kind {
    /// A choice between false and true.
    pub const FLAG: Self = Self::Choice(&["false", "true"]);

    /// The value that a choice's name stands for.
    pub fn choice(&self, word: &str) -> Option<i64> {
        let Self::Choice(words) = self else { return None };
        (0..).zip(*words).find(|(_, it)| **it == word).map(|(value, _)| value)
    }

    /// `value` in this kind's own form, if it is allowed. TensorRT does not tell a number from a
    /// list of one, and exporters write whole floats as integers.
    pub(crate) fn admit(&self, value: &Value) -> Option<Value> {
        let ints = value.ints();
        let floats = value.floats().map_or_else(
            || ints.unwrap_or_default().iter().map(|&it| it as f32).collect(),
            <[f32]>::to_vec,
        );
        match (self, ints, &floats[..]) {
            (Self::Choice(words), Some(&[it]), _) => {
                (0..words.len() as i64).contains(&it).then_some(Value::Int(it))
            }
            (Self::Int(range), Some(&[it]), _) => range.contains(&it).then_some(Value::Int(it)),
            (Self::Float(range), _, &[it]) => range.contains(&it).then_some(Value::Float(it)),
            (Self::Ints { count, each }, Some(ints), _) => {
                let fits = count.contains(&ints.len()) && ints.iter().all(|it| each.contains(it));
                fits.then(|| ints.into())
            }
            (Self::Floats { count, each }, _, floats) => {
                let fits =
                    count.contains(&floats.len()) && floats.iter().all(|it| each.contains(it));
                fits.then(|| floats.into())
            }
            _ => None,
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ints = |range: &RangeInclusive<i64>| match (*range.start(), *range.end()) {
            (least, LARGEST_INT) => format!(" of at least {least}"),
            (least, most) => format!(" from {least} to {most}"),
        };
        let floats = |range: &RangeInclusive<f32>| match (*range.start(), *range.end()) {
            (f32::MIN, f32::MAX) => String::new(),
            (f32::MIN_POSITIVE, f32::MAX) => " above 0".to_owned(),
            (least, f32::MAX) => format!(" of at least {least}"),
            (least, most) => format!(" from {least} to {most}"),
        };
        let several = |count: &RangeInclusive<usize>| match (count.start(), count.end()) {
            (least, most) if least == most => least.to_string(),
            (least, most) => format!("{least} to {most}"),
        };
        match self {
            Self::Choice(words) => {
                let choices =
                    words.iter().enumerate().map(|(value, word)| format!("{value} ({word})"));
                write!(f, "one of {}", choices.collect::<Vec<_>>().join(", "))
            }
            Self::Int(range) => write!(f, "an integer{}", ints(range)),
            Self::Float(range) => write!(f, "a float{}", floats(range)),
            Self::Ints { count, each } => write!(f, "{} integers{}", several(count), ints(each)),
            Self::Floats { count, each } => write!(f, "{} floats{}", several(count), floats(each)),
        }
    }
}

impl Value {
    pub(crate) fn ints(&self) -> Option<&[i64]> {
        match self {
            Self::Int(value) => Some(std::slice::from_ref(value)),
            Self::Ints(values) => Some(values),
            _ => None,
        }
    }

    pub(crate) fn floats(&self) -> Option<&[f32]> {
        match self {
            Self::Float(value) => Some(std::slice::from_ref(value)),
            Self::Floats(values) => Some(values),
            _ => None,
        }
    }
}

impl From<i64> for Value {
    fn from(value: i64) -> Self {
        Self::Int(value)
    }
}

impl From<f32> for Value {
    fn from(value: f32) -> Self {
        Self::Float(value)
    }
}

impl From<&[i64]> for Value {
    fn from(values: &[i64]) -> Self {
        Self::Ints(values.to_vec().into())
    }
}

impl From<&[f32]> for Value {
    fn from(values: &[f32]) -> Self {
        Self::Floats(values.to_vec().into())
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Ints(values) if values.len() == 1 => write!(f, "{}", values[0]),
            Self::Ints(values) => write!(f, "{values:?}"),
            Self::Floats(values) => write!(f, "{values:?}"),
        }
    }
}
