//! Applies a contract's forms to the shapes of one call.

use std::collections::HashMap;

use crate::contract::Contract;
use crate::error::ContractError;
use crate::extent::{Arithmetic, Dimensions, Extent, Known};
use crate::form::Form;
use crate::values::Attributes;

const NO_LENGTH: ContractError = ContractError::Combination(
    "with these attributes, a length overflows or is divided by less than 1",
);

impl Contract {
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
            let expected = solver.shape(pattern)?;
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
            let mut axis = 0;
            for extent in *pattern {
                if let Extent::AtLeast(_, least) = extent
                    && let least = least.number(attributes).ok_or(NO_LENGTH)?
                    && let Some(found) = solver.dims.value(&shape[axis]).filter(|&it| it < least)
                {
                    return Err(ContractError::ShortAxis { name: input.name, axis, found, least });
                }
                axis += axes_of(extent, pattern, shape);
            }
        }
        let outputs = form.outputs.iter().map(|pattern| solver.shape(pattern));
        let outputs = outputs.collect::<Result<Vec<_>, _>>()?;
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

    /// Every form as text.
    pub fn describe_forms(&self) -> String {
        self.forms.iter().map(|it| self.describe_form(it)).collect::<Vec<_>>().join(", or ")
    }

    /// The first form that fits the ranks and whose conditions hold.
    fn form(&self, attributes: &Attributes, ranks: &[usize]) -> Result<&Form, ContractError> {
        self.check_input_count(ranks.len())?;
        let fits = |form: &&Form| ranks.iter().enumerate().all(|(it, &rank)| form.admits(it, rank));
        let mut conflict = None;
        for form in self.forms.iter().filter(fits) {
            let mut conditions = self.conditions.iter().chain(form.conditions);
            let Some(unmet) = conditions.find(|it| !it.holds(attributes)) else { return Ok(form) };
            conflict.get_or_insert(ContractError::Combination(unmet.otherwise));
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
    fn bind(&mut self, pattern: &[Extent], shape: &[D::Dim]) {
        let mut rest = shape;
        for extent in pattern {
            let own;
            (own, rest) = rest.split_at(axes_of(extent, pattern, shape));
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

    fn shape(&mut self, pattern: &[Extent]) -> Result<Vec<D::Dim>, ContractError> {
        let mut shape = Vec::new();
        for extent in pattern {
            match *extent {
                Extent::Any(name) => shape.extend_from_slice(&self.named[name]),
                Extent::Each(name) => {
                    let list = self.attributes.get(name).and_then(|it| it.ints());
                    shape.extend(list.ok_or(NO_LENGTH)?.iter().map(|&it| self.dims.constant(it)))
                }
                _ => shape.push(self.length(extent).ok_or(NO_LENGTH)?),
            }
        }
        Ok(shape)
    }

    fn length(&mut self, extent: &Extent) -> Option<D::Dim> {
        match *extent {
            Extent::Named(name) | Extent::AtLeast(name, _) => Some(self.named[name][0].clone()),
            Extent::Called(_, extent) => self.length(extent),
            Extent::Computed(left, op, right) => {
                let (left, right) = (self.length(left)?, self.length(right)?);
                match [&left, &right].map(|it| self.dims.value(it)) {
                    [left @ Some(_), right @ Some(_)] => {
                        Some(self.dims.constant(Known.compute(&left, op, &right)?))
                    }
                    [_, Some(..=0)] if op == Arithmetic::FloorDivide => None,
                    _ => Some(self.dims.compute(&left, op, &right)),
                }
            }
            _ => Some(self.dims.constant(extent.number(self.attributes)?)),
        }
    }
}

/// How many of an input's axes one extent of its pattern stands for.
fn axes_of<T>(extent: &Extent, pattern: &[Extent], shape: &[T]) -> usize {
    if let Extent::Any(_) = extent { shape.len() + 1 - pattern.len() } else { 1 }
}

fn describe_shapes<'a>(names: impl Iterator<Item = &'a str>, shapes: &[&[Extent]]) -> String {
    let describe = |(name, shape): (&str, &&[Extent])| {
        format!("{name} ({})", shape.iter().map(Extent::to_string).collect::<Vec<_>>().join(", "))
    };
    names.zip(shapes).map(describe).collect::<Vec<_>>().join(", ")
}
