//! The shapes that the command at the end of a report builds for.

use trtmend_ir::error::Error;
use trtmend_ir::graph::Model;

use crate::shapes::spell;
use crate::{Options, Shapes};

/// Bounds for every dynamic input of a model.
#[derive(Debug, Default)]
pub struct Profile {
    pub min: Shapes,
    pub max: Shapes,
    /// The inputs that the user gave no bound for, whose dynamic axes are 1 here.
    pub guessed: Vec<String>,
}

impl Profile {
    /// Checks the user's bounds against the model's inputs, and completes them.
    pub fn new(model: &Model, options: &Options) -> Result<Self, Error> {
        let invalid = |message| Err(Error::InvalidOption(message));
        let inputs: Vec<_> = model.fed_inputs().into_iter().map(|it| &model.values[it]).collect();
        options.min_shapes.check_against(model)?;
        options.max_shapes.check_against(model)?;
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
