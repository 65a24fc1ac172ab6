//! The shapes that an operator accepts, and the attributes that go with them.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::extent::Extent;
use crate::lasting;
use crate::values::Attributes;

/// One accepted combination of input and output shapes.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, bound(deserialize = "'de: 'static"))]
pub struct Form {
    /// A shape for each input, the optional ones included.
    #[serde(deserialize_with = "lasting::lists")]
    pub inputs: &'static [&'static [Extent]],
    /// A shape for each output.
    #[serde(deserialize_with = "lasting::lists")]
    pub outputs: &'static [&'static [Extent]],
    /// What the attributes must meet for this form.
    #[serde(deserialize_with = "lasting::list")]
    pub conditions: &'static [Condition],
}

impl Form {
    /// A form for any attributes.
    pub const fn new(
        inputs: &'static [&'static [Extent]],
        outputs: &'static [&'static [Extent]],
    ) -> Self {
        Self { inputs, outputs, conditions: &[] }
    }

    /// Keeps the form to attributes that meet these conditions.
    pub const fn when(self, conditions: &'static [Condition]) -> Self {
        Self { conditions, ..self }
    }

    /// The rank of the input at `position`; `None` if it may have several.
    pub fn rank(&self, position: usize) -> Option<usize> {
        let pattern = self.inputs[position];
        (!pattern.iter().any(|it| matches!(it, Extent::Any(_)))).then_some(pattern.len())
    }

    /// Whether the input at `position` may have this rank.
    pub fn admits(&self, position: usize, rank: usize) -> bool {
        self.rank(position).map_or(rank + 1 >= self.inputs[position].len(), |only| only == rank)
    }
}

/// A demand on a number that follows from the attributes.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Condition {
    /// The number.
    pub of: Extent,
    /// It must lie in one of these ranges.
    #[serde(deserialize_with = "lasting::list")]
    pub within: &'static [RangeInclusive<i64>],
    /// What the user is told if it does not.
    pub otherwise: &'static str,
}

impl Condition {
    /// `of` must lie in one of the ranges, or `otherwise` is the error.
    pub const fn new(
        of: Extent,
        within: &'static [RangeInclusive<i64>],
        otherwise: &'static str,
    ) -> Self {
        Self { of, within, otherwise }
    }

    /// The flag of this name must be `wanted`.
    pub const fn flag(name: &'static str, wanted: bool, otherwise: &'static str) -> Self {
        Self::new(Extent::Attribute(name), if wanted { &[1..=1] } else { &[0..=0] }, otherwise)
    }

    pub(crate) fn holds(&self, attributes: &Attributes) -> bool {
        self.of.number(attributes).is_some_and(|it| self.within.iter().any(|ok| ok.contains(&it)))
    }
}
