//! Shape rules as data, so that one rule serves the rewriter's symbols, TensorRT's dimension
//! expressions and the numbers seen at `enqueue`.

use std::collections::HashMap;
use std::fmt;

use crate::{Attributes, ContractError, Operator};

/// The length of one axis in a [`Form`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// Any length, but the same wherever the name appears.
    Named(&'static str),
    Fixed(i64),
    /// Computed from other extents. Names must have appeared on an earlier axis.
    Computed(&'static Extent, Arithmetic, &'static Extent),
}

/// An operation on two lengths.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    FloorDivide,
}

/// One accepted combination of input and output shapes.
#[derive(Debug)]
pub struct Form {
    pub inputs: &'static [&'static [Extent]],
    pub outputs: &'static [&'static [Extent]],
}

/// A representation of lengths in which shape rules can be evaluated.
pub trait Dimensions {
    type Dim: Clone;

    fn constant(&mut self, value: i64) -> Self::Dim;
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
            Arithmetic::FloorDivide => left.checked_div_euclid(right),
        }
    }

    fn value(&self, dim: &Self::Dim) -> Option<i64> {
        *dim
    }
}

impl Operator {
    /// Checks the shapes of the inputs as far as they are known, and gives those of the outputs.
    pub fn output_shapes<D: Dimensions>(
        &self,
        attributes: &Attributes,
        inputs: &[Vec<D::Dim>],
        dims: &mut D,
    ) -> Result<Vec<Vec<D::Dim>>, ContractError> {
        let form = self.form(attributes, inputs.iter().map(Vec::len).collect())?;
        let mut named = HashMap::new();
        for ((input, pattern), shape) in self.inputs.iter().zip(form.inputs).zip(inputs) {
            for (axis, (extent, dim)) in pattern.iter().zip(shape).enumerate() {
                if let Extent::Named(name) = extent {
                    // A number says more than a symbol, whichever input it comes from.
                    let bound = named.entry(*name).or_insert_with(|| dim.clone());
                    if dims.value(bound).is_none() && dims.value(dim).is_some() {
                        *bound = dim.clone();
                    }
                }
                let expected = extent.evaluate(&named, dims);
                if let (Some(found), Some(expected)) = (dims.value(dim), dims.value(&expected))
                    && found != expected
                {
                    let (name, form) = (input.name, self.describe_form(form));
                    return Err(ContractError::Extent { name, axis, found, expected, form });
                }
            }
        }
        let shape =
            |pattern: &&[Extent]| pattern.iter().map(|it| it.evaluate(&named, dims)).collect();
        Ok(form.outputs.iter().map(shape).collect())
    }

    /// A form as text, such as `features (B, C, N), ... -> output (B, C, M)`.
    pub fn describe_form(&self, form: &Form) -> String {
        let inputs = describe_shapes(self.inputs.iter().map(|it| it.name), form.inputs);
        let outputs = describe_shapes(self.outputs.iter().map(|it| it.name), form.outputs);
        format!("{inputs} -> {outputs}")
    }

    fn form(&self, attributes: &Attributes, ranks: Vec<usize>) -> Result<&Form, ContractError> {
        self.check_input_count(ranks.len())?;
        let fits = |form: &&Form| form.inputs.iter().map(|it| it.len()).eq(ranks.iter().copied());
        let Some(form) = self.forms.iter().find(fits) else {
            let allowed: Vec<_> = self.forms.iter().map(|it| self.describe_form(it)).collect();
            return Err(ContractError::Ranks { found: ranks, allowed: allowed.join(", or ") });
        };
        (self.conflict)(attributes, form)
            .map_or(Ok(form), |why| Err(ContractError::Combination(why)))
    }
}

fn describe_shapes<'a>(names: impl Iterator<Item = &'a str>, shapes: &[&[Extent]]) -> String {
    let describe = |(name, shape): (&str, &&[Extent])| {
        format!("{name} ({})", shape.iter().map(Extent::to_string).collect::<Vec<_>>().join(", "))
    };
    names.zip(shapes).map(describe).collect::<Vec<_>>().join(", ")
}

impl Extent {
    fn evaluate<D: Dimensions>(&self, named: &HashMap<&str, D::Dim>, dims: &mut D) -> D::Dim {
        match *self {
            Self::Named(name) => named[name].clone(),
            Self::Fixed(value) => dims.constant(value),
            Self::Computed(left, op, right) => {
                let (left, right) = (left.evaluate(named, dims), right.evaluate(named, dims));
                dims.compute(&left, op, &right)
            }
        }
    }
}

impl fmt::Display for Extent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named(name) => f.write_str(name),
            Self::Fixed(value) => write!(f, "{value}"),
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
