//! Lengths as data, so that one rule serves the rewriter's symbols, TensorRT's dimension
//! expressions, the numbers seen at `enqueue`, and Python.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::values::Attributes;

/// The length of an axis in a [`Form`](crate::Form), or those of a run of axes.
///
/// A length may follow from others, as in `Named("N").over(&Fixed(4))`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Extent {
    /// Any length, but the same wherever the name appears.
    Named(&'static str),
    /// As `Named`, but no less than a number that follows from the attributes.
    AtLeast(&'static str, &'static Extent),
    /// Any number of axes, the same wherever the name appears. A shape has at most one such run.
    Any(&'static str),
    /// This number.
    Fixed(i64),
    /// The integer attribute of this name.
    Attribute(&'static str),
    /// An integer of a list attribute, by its position. A shorter list is repeated.
    Item(&'static str, usize),
    /// How many numbers a list attribute has.
    Count(&'static str),
    /// The product of a list attribute's integers.
    Product(&'static str),
    /// In an output: one axis for each integer of a list attribute.
    Each(&'static str),
    /// How many cells a grid has along an axis: `(greatest - least) / size`, rounded, in float32.
    Cells {
        /// The attribute that lists the least coordinate on each axis, and then the greatest.
        range: &'static str,
        /// The attribute that lists a cell's size on each axis.
        size: &'static str,
        /// The position in both.
        axis: usize,
    },
    /// Computed from two others. Their names must have appeared on an input's axis by then.
    Computed(&'static Extent, Arithmetic, &'static Extent),
    /// Another extent, with what the documentation calls it.
    Called(&'static str, &'static Extent),
}

/// An operation on two lengths.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    FloorDivide,
}

impl Extent {
    /// The sum.
    pub const fn plus(&'static self, other: &'static Self) -> Self {
        Self::Computed(self, Arithmetic::Add, other)
    }

    /// The difference.
    pub const fn minus(&'static self, other: &'static Self) -> Self {
        Self::Computed(self, Arithmetic::Subtract, other)
    }

    /// The product.
    pub const fn times(&'static self, other: &'static Self) -> Self {
        Self::Computed(self, Arithmetic::Multiply, other)
    }

    /// The quotient, rounded down.
    pub const fn over(&'static self, other: &'static Self) -> Self {
        Self::Computed(self, Arithmetic::FloorDivide, other)
    }

    /// Its value, if that follows from the attributes alone and does not overflow.
    pub fn number(&self, attributes: &Attributes) -> Option<i64> {
        let ints = |name| attributes.get(name)?.ints();
        let floats = |name| attributes.get(name)?.floats();
        match *self {
            Self::Named(_) | Self::AtLeast(..) | Self::Any(_) | Self::Each(_) => None,
            Self::Fixed(value) => Some(value),
            Self::Attribute(name) => ints(name)?.first().copied(),
            Self::Item(name, position) => {
                let list = ints(name)?;
                Some(list[position.checked_rem(list.len())?])
            }
            Self::Count(name) => {
                Some(ints(name).map(<[_]>::len).or(floats(name).map(<[_]>::len))? as i64)
            }
            Self::Product(name) => ints(name)?.iter().try_fold(1, |all, it| it.checked_mul(all)),
            Self::Cells { range, size, axis } => {
                let (range, size) = (floats(range)?, floats(size)?);
                let span = range.get(size.len().checked_add(axis)?)? - range.get(axis)?;
                Some((span / size.get(axis)? + 0.5).floor() as i64)
            }
            Self::Computed(left, op, right) => {
                Known.compute(&left.number(attributes), op, &right.number(attributes))
            }
            Self::Called(_, extent) => extent.number(attributes),
        }
    }
}

impl Deserialize<'static> for &'static Extent {
    fn deserialize<D: serde::Deserializer<'static>>(from: D) -> Result<Self, D::Error> {
        Ok(Box::leak(Box::new(Extent::deserialize(from)?)))
    }
}

impl fmt::Display for Extent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named(name)
            | Self::AtLeast(name, _)
            | Self::Attribute(name)
            | Self::Called(name, _) => f.write_str(name),
            Self::Any(name) | Self::Each(name) => write!(f, "*{name}"),
            Self::Fixed(value) => write!(f, "{value}"),
            Self::Item(name, position) => write!(f, "{name}[{position}]"),
            Self::Count(name) => write!(f, "len({name})"),
            Self::Product(name) => write!(f, "prod({name})"),
            Self::Cells { range, size, axis } => write!(f, "cells({range}, {size})[{axis}]"),
            Self::Computed(left, op, right) => {
                let symbol = match op {
                    Arithmetic::Add => "+",
                    Arithmetic::Subtract => "-",
                    Arithmetic::Multiply => "*",
                    Arithmetic::FloorDivide => "//",
                };
                write!(f, "({left} {symbol} {right})")
            }
        }
    }
}

/// A representation of lengths in which shape rules can be evaluated.
pub trait Dimensions {
    /// One length.
    type Dim: Clone;

    /// A number as a length.
    fn constant(&mut self, value: i64) -> Self::Dim;
    /// The result of `op`.
    fn compute(&mut self, left: &Self::Dim, op: Arithmetic, right: &Self::Dim) -> Self::Dim;
    /// The length as a number, if that is known yet.
    fn value(&self, dim: &Self::Dim) -> Option<i64>;
}

/// Lengths as plain numbers: `None` is a dynamic axis, or a result that overflowed.
#[derive(Clone, Copy, Debug)]
pub struct Known;

impl Dimensions for Known {
    type Dim = Option<i64>;

    fn constant(&mut self, value: i64) -> Self::Dim {
        Some(value)
    }

    fn compute(&mut self, left: &Self::Dim, op: Arithmetic, right: &Self::Dim) -> Self::Dim {
        let (left, right) = ((*left)?, (*right)?);
        match op {
            Arithmetic::Add => left.checked_add(right),
            Arithmetic::Subtract => left.checked_sub(right),
            Arithmetic::Multiply => left.checked_mul(right),
            Arithmetic::FloorDivide if right > 0 => Some(left.div_euclid(right)),
            Arithmetic::FloorDivide => None,
        }
    }

    fn value(&self, dim: &Self::Dim) -> Option<i64> {
        *dim
    }
}
