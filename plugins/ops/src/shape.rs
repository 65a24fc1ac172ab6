//! Shape rules as data, so that one rule serves the rewriter's symbols, TensorRT's dimension
//! expressions and the numbers seen at `enqueue`.

use std::collections::HashMap;
use std::fmt;

use crate::{Attribute, Attributes, ContractError, Operator};

/// The length of an axis in a [`Form`], or those of a run of axes.
#[derive(Clone, Copy, Debug)]
pub enum Extent {
    /// Any length, but the same wherever the name appears.
    Named(&'static str),
    /// As `Named`, but no less than a number that follows from the attributes.
    AtLeast(&'static str, fn(&Attributes) -> i64),
    Fixed(i64),
    /// A number that follows from the attributes, and what the documentation calls it.
    Derived(&'static str, fn(&Attributes) -> i64),
    /// Computed from other extents. Names must have appeared on an earlier axis.
    Computed(&'static Extent, Arithmetic, &'static Extent),
    /// Any number of axes, the same wherever the name appears. A shape has at most one such run.
    Any(&'static str),
    /// In an output: one axis for each integer of an attribute.
    Each(&'static Attribute),
}

/// An operation on two lengths.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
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
            Arithmetic::Multiply => left.checked_mul(right),
            Arithmetic::FloorDivide => left.checked_div_euclid(right),
        }
    }

    fn value(&self, dim: &Self::Dim) -> Option<i64> {
        *dim
    }
}

impl Form {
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

impl Operator {
    /// Checks the shapes of the inputs as far as they are known, and gives those of the outputs.
    pub fn output_shapes<D: Dimensions>(
        &self,
        attributes: &Attributes,
        inputs: &[Vec<D::Dim>],
        dims: &mut D,
    ) -> Result<Vec<Vec<D::Dim>>, ContractError> {
        let ranks: Vec<_> = inputs.iter().map(Vec::len).collect();
        let form = self.form(attributes, &ranks)?;
        let mut solver = Solver { attributes, dims, named: HashMap::new() };
        for ((input, pattern), shape) in self.inputs.iter().zip(form.inputs).zip(inputs) {
            solver.bind(pattern, shape);
            let expected = solver.shape(pattern);
            if expected.len() != shape.len() {
                return Err(ContractError::Ranks {
                    found: ranks,
                    allowed: self.describe_form(form),
                });
            }
            for (axis, (found, expected)) in shape.iter().zip(&expected).enumerate() {
                if let (Some(found), Some(expected)) =
                    (solver.dims.value(found), solver.dims.value(expected))
                    && found != expected
                {
                    let (name, form) = (input.name, self.describe_form(form));
                    return Err(ContractError::Extent { name, axis, found, expected, form });
                }
            }
            for (axis, (extent, found)) in pattern.iter().zip(shape).enumerate() {
                if let (Extent::AtLeast(_, least), Some(found)) = (extent, solver.dims.value(found))
                    && found < least(attributes)
                {
                    let (name, least) = (input.name, least(attributes));
                    return Err(ContractError::ShortAxis { name, axis, found, least });
                }
            }
        }
        let outputs: Vec<_> = form.outputs.iter().map(|pattern| solver.shape(pattern)).collect();
        if outputs.iter().flatten().any(|dim| dims.value(dim).is_some_and(|length| length < 0)) {
            return Err(ContractError::Combination("the input is too small for these attributes"));
        }
        Ok(outputs)
    }

    /// A form as text, such as `features (B, C, N), ... -> output (B, C, M)`.
    pub fn describe_form(&self, form: &Form) -> String {
        let inputs = describe_shapes(self.inputs.iter().map(|it| it.name), form.inputs);
        let outputs = describe_shapes(self.outputs.iter().map(|it| it.name), form.outputs);
        format!("{inputs} -> {outputs}")
    }

    pub fn describe_forms(&self) -> String {
        self.forms.iter().map(|it| self.describe_form(it)).collect::<Vec<_>>().join(", or ")
    }

    /// The first form that fits the ranks and does not conflict with the attributes.
    fn form(&self, attributes: &Attributes, ranks: &[usize]) -> Result<&Form, ContractError> {
        self.check_input_count(ranks.len())?;
        let fits = |form: &&Form| ranks.iter().enumerate().all(|(it, &rank)| form.admits(it, rank));
        let mut conflict = None;
        for form in self.forms.iter().filter(fits) {
            let Some(why) = (self.conflict)(attributes, form) else { return Ok(form) };
            conflict.get_or_insert(ContractError::Combination(why));
        }
        Err(conflict.unwrap_or_else(|| ContractError::Ranks {
            found: ranks.to_vec(),
            allowed: self.describe_forms(),
        }))
    }
}

/// Gives the names in a form their lengths.
struct Solver<'a, D: Dimensions> {
    attributes: &'a Attributes,
    dims: &'a mut D,
    named: HashMap<&'static str, Vec<D::Dim>>,
}

impl<D: Dimensions> Solver<'_, D> {
    fn bind(&mut self, pattern: &[Extent], mut shape: &[D::Dim]) {
        let run = shape.len() + 1 - pattern.len();
        for extent in pattern {
            let (own, rest) = shape.split_at(if let Extent::Any(_) = extent { run } else { 1 });
            shape = rest;
            if let Extent::Named(name) | Extent::AtLeast(name, _) | Extent::Any(name) = extent {
                // A number says more than a symbol, whichever input it comes from.
                for (bound, dim) in
                    self.named.entry(name).or_insert_with(|| own.to_vec()).iter_mut().zip(own)
                {
                    if self.dims.value(bound).is_none() && self.dims.value(dim).is_some() {
                        *bound = dim.clone();
                    }
                }
            }
        }
    }

    fn shape(&mut self, pattern: &[Extent]) -> Vec<D::Dim> {
        pattern.iter().flat_map(|extent| self.lengths(extent)).collect()
    }

    fn lengths(&mut self, extent: &Extent) -> Vec<D::Dim> {
        match *extent {
            Extent::Named(name) | Extent::AtLeast(name, _) | Extent::Any(name) => {
                self.named[name].clone()
            }
            Extent::Fixed(value) => vec![self.dims.constant(value)],
            Extent::Derived(_, derive) => vec![self.dims.constant(derive(self.attributes))],
            Extent::Each(list) => {
                self.attributes.ints(list).iter().map(|&it| self.dims.constant(it)).collect()
            }
            Extent::Computed(left, op, right) => {
                let (left, right) = (self.lengths(left), self.lengths(right));
                vec![self.dims.compute(&left[0], op, &right[0])]
            }
        }
    }
}

fn describe_shapes<'a>(names: impl Iterator<Item = &'a str>, shapes: &[&[Extent]]) -> String {
    let describe = |(name, shape): (&str, &&[Extent])| {
        format!("{name} ({})", shape.iter().map(Extent::to_string).collect::<Vec<_>>().join(", "))
    };
    names.zip(shapes).map(describe).collect::<Vec<_>>().join(", ")
}

impl fmt::Display for Extent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named(name) | Self::AtLeast(name, _) | Self::Derived(name, _) => {
                f.write_str(name)
            }
            Self::Fixed(value) => write!(f, "{value}"),
            Self::Any(name) | Self::Each(Attribute { name, .. }) => write!(f, "*{name}"),
            Self::Computed(left, op, right) => {
                let symbol = match op {
                    Arithmetic::Add => "+",
                    Arithmetic::Multiply => "*",
                    Arithmetic::FloorDivide => "//",
                };
                write!(f, "({left} {symbol} {right})")
            }
        }
    }
}
