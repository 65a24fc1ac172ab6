//! Whether a contract makes sense. Everything else takes that for granted.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

use crate::attribute::{Attribute, Kind, LARGEST_INT};
use crate::contract::Contract;
use crate::element::Element;
use crate::extent::Extent;
use crate::form::{Condition, Form};
use crate::tensors::OutputElement;

/// The settings of `--map`, and a name in a plugin's stored state.
const RESERVED: &[&str] = &["ignore", "indices", "inputs", "outputs", "omitted_inputs"];

macro_rules! demand {
    ($holds:expr, $($cause:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            return Err(format!($($cause)+));
        }
    };
}

impl Contract {
    /// Fails, with the cause, if the contract contradicts itself or TensorRT could not keep it.
    pub fn validate(&self) -> Result<(), String> {
        let Self { namespace, name, .. } = self;
        demand!(is_word(name), "its name must be made of ASCII letters, digits and `_`");
        demand!(
            namespace.split('.').all(is_word) && !namespace.starts_with("ai.onnx"),
            "its namespace {namespace:?} must be words of ASCII letters, digits and `_`, joined by \
             dots, and not one of ONNX's"
        );
        let mut names = HashSet::new();
        let inputs = self.inputs.iter().map(|it| it.name);
        for name in inputs.chain(self.attributes.iter().map(|it| it.name)) {
            demand!(
                is_word(name),
                "the name {name:?} is not made of ASCII letters, digits and `_`"
            );
            demand!(names.insert(name), "two of its inputs and attributes are named `{name}`");
        }
        self.attributes.iter().try_for_each(validate_attribute)?;
        self.validate_tensors()?;
        self.validate_conditions(self.conditions)?;
        demand!(!self.forms.is_empty(), "it has no form");
        self.forms.iter().enumerate().try_for_each(|(position, form)| {
            self.validate_form(form).map_err(|cause| format!("in form {position}, {cause}"))
        })
    }

    fn validate_tensors(&self) -> Result<(), String> {
        let required = self.required_inputs();
        demand!(
            required > 0 && !self.outputs.is_empty(),
            "it needs a required input and an output"
        );
        for (position, input) in self.inputs.iter().enumerate() {
            let name = input.name;
            demand!(!input.elements.is_empty(), "input `{name}` has no type");
            demand!(
                !input.takes_bool() || input.elements.contains(&Element::Int32),
                "input `{name}` takes bool, so it must take int32, which is what a plugin gets"
            );
            demand!(
                position < required || input.optional.is_some(),
                "input `{name}` is required, but follows an optional one"
            );
            demand!(
                input.optional.is_none_or(|filler| filler.like < required),
                "the filler of `{name}` is not like a required input"
            );
        }
        for output in self.outputs {
            let is_sound = match output.element {
                OutputElement::LikeInput(position) => position < self.inputs.len(),
                OutputElement::Always(element) => element != Element::Bool,
            };
            demand!(
                is_sound,
                "output `{}` is bool, or like an input that is not there",
                output.name
            );
        }
        Ok(())
    }

    fn validate_conditions(&self, conditions: &[Condition]) -> Result<(), String> {
        conditions.iter().try_for_each(|it| self.validate_length(&it.of, &HashMap::new()))
    }

    fn validate_form(&self, form: &Form) -> Result<(), String> {
        demand!(
            (form.inputs.len(), form.outputs.len()) == (self.inputs.len(), self.outputs.len()),
            "there is not one shape for each input and output"
        );
        self.validate_conditions(form.conditions)?;
        // Whether each name is that of a run of axes.
        let mut bound = HashMap::new();
        // A plugin may lack its optional inputs, and must know its outputs all the same.
        let mut for_outputs = HashMap::new();
        for (input, shape) in self.inputs.iter().zip(form.inputs) {
            let runs = shape.iter().filter(|it| matches!(it, Extent::Any(_))).count();
            demand!(runs <= 1, "`{}` has two runs of axes", input.name);
            for extent in *shape {
                if let Extent::Named(name) | Extent::AtLeast(name, _) | Extent::Any(name) = *extent
                {
                    let is_run = matches!(extent, Extent::Any(_));
                    let was_run = *bound.entry(name).or_insert(is_run);
                    demand!(was_run == is_run, "`{name}` is both one axis and a run of them");
                }
            }
            let mut axes = shape.iter().filter(|it| !matches!(it, Extent::Any(_)));
            axes.try_for_each(|it| self.validate_length(it, &bound))?;
            if input.optional.is_none() {
                for_outputs.clone_from(&bound);
            }
        }
        for extent in form.outputs.iter().copied().flatten() {
            match *extent {
                Extent::Any(name) => {
                    demand!(
                        for_outputs.get(name) == Some(&true),
                        "no required input has `{extent}`"
                    );
                }
                Extent::Each(name) => self.validate_length(&Extent::Product(name), &for_outputs)?,
                _ => self.validate_length(extent, &for_outputs)?,
            }
        }
        Ok(())
    }

    /// Fails unless `extent` is one length, of the attributes and the `bound` names.
    fn validate_length(&self, extent: &Extent, bound: &HashMap<&str, bool>) -> Result<(), String> {
        let kind = |name| self.attribute(name).map(|it| &it.kind);
        let has_floats = |name, least: usize| matches!(kind(name), Some(Kind::Floats { count, .. }) if *count.start() >= least);
        let is_sound = match *extent {
            Extent::Fixed(_) => true,
            Extent::Any(_) | Extent::Each(_) => false,
            Extent::Named(name) => bound.get(name) == Some(&false),
            Extent::AtLeast(name, least) => {
                self.validate_length(least, &HashMap::new())?;
                bound.get(name) == Some(&false)
            }
            Extent::Attribute(name) => matches!(kind(name), Some(Kind::Int(_) | Kind::Choice(_))),
            Extent::Item(name, _) | Extent::Product(name) => {
                matches!(kind(name), Some(Kind::Ints { .. }))
            }
            Extent::Count(name) => {
                matches!(kind(name), Some(Kind::Ints { .. } | Kind::Floats { .. }))
            }
            Extent::Cells { range, size, axis } => {
                let axes = axis.saturating_add(1);
                has_floats(size, axes) && has_floats(range, axes.saturating_mul(2))
            }
            Extent::Computed(left, _, right) => {
                return [left, right]
                    .into_iter()
                    .try_for_each(|it| self.validate_length(it, bound));
            }
            Extent::Called(_, extent) => return self.validate_length(extent, bound),
        };
        demand!(is_sound, "`{extent}` is no length that an input or an attribute gives there");
        Ok(())
    }
}

fn validate_attribute(Attribute { name, kind, default, .. }: &Attribute) -> Result<(), String> {
    demand!(
        !RESERVED.contains(name) && !name.starts_with("plugin_"),
        "no attribute may be named `{name}`"
    );
    let is_narrow = |it: &RangeInclusive<i64>| {
        !it.is_empty() && -LARGEST_INT <= *it.start() && *it.end() <= LARGEST_INT
    };
    let is_finite =
        |it: &RangeInclusive<f32>| !it.is_empty() && it.start().is_finite() && it.end().is_finite();
    let is_countable = |it: &RangeInclusive<usize>| {
        !it.is_empty() && *it.start() > 0 && *it.end() as u64 <= LARGEST_INT as u64
    };
    let is_sound = match kind {
        Kind::Choice(words) => !words.is_empty(),
        Kind::Int(range) => is_narrow(range),
        Kind::Float(range) => is_finite(range),
        Kind::Ints { count, each } => is_countable(count) && is_narrow(each),
        Kind::Floats { count, each } => is_countable(count) && is_finite(each),
    };
    demand!(
        is_sound,
        "attribute `{name}` needs a range that is not empty and fits 32 bits, and a list needs at \
         least one number"
    );
    if let Some(default) = default {
        demand!(kind.admit(default).is_some(), "the default of `{name}` is {default}, not {kind}");
    }
    Ok(())
}

fn is_word(text: &str) -> bool {
    text.starts_with(|it: char| !it.is_ascii_digit())
        && text.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
}
