//! The shapes that an operator accepts, and the attributes that go with them.

use std::ops::RangeInclusive;

use crate::extent::Extent;
use crate::values::Attributes;

/// One accepted combination of input and output shapes.
#[derive(Clone, Copy, Debug)]
pub struct Form {
    /// A shape for each input, the optional ones included.
    pub inputs: &'static [&'static [Extent]],
    /// A shape for each output.
    pub outputs: &'static [&'static [Extent]],
    /// What the attributes must meet for this form.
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
#[derive(Debug)]
pub struct Condition {
    /// The number.
    pub of: Extent,
    /// It must lie in one of these ranges.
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
