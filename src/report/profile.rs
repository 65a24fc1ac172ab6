//! The shapes that the command at the end of a report builds for.

use trtmend_ir::error::Error;
use trtmend_ir::graph::Model;

use crate::shapes::spell;
use crate::{Options, Shapes};

/// Bounds for every dynamic input of a model.
#[derive(Debug, Default)]
pub struct Profile {
    pub min: Shapes,
    pub usual: Shapes,
    pub max: Shapes,
    /// The inputs that the user gave no bound for, whose dynamic axes are 1 here.
    pub guessed: Vec<String>,
}

impl Profile {
    /// Checks the user's bounds against the model's inputs, and completes them.
    pub fn new(model: &Model, options: &Options) -> Result<Self, Error> {
        let invalid = |message| Err(Error::InvalidOption(message));
        let inputs: Vec<_> = model.fed_inputs().into_iter().map(|it| &model.values[it]).collect();
        let given = [&options.min_shapes, &options.opt_shapes, &options.max_shapes];
        given.iter().try_for_each(|shapes| shapes.check_against(model))?;
        let mut profile = Self::default();
        for input in inputs {
            let (name, declared) =
                (&input.name, input.declared.shape.as_deref().unwrap_or_default());
            if !declared.contains(&None) {
                continue;
            }
            let ones: Vec<_> = declared.iter().map(|dim| dim.unwrap_or(1)).collect();
            let [min, usual, max] = given.map(|shapes| shapes.get(name));
            if max.or(usual).is_none() {
                profile.guessed.push(name.clone());
            }
            let usual = usual.or(max).or(min).unwrap_or(&ones);
            let ends = ["smallest", "usual", "largest"].into_iter().zip(given);
            let ascending: Vec<_> =
                ends.filter_map(|(end, it)| Some((end, it.get(name)?))).collect();
            for &[(low, less), (high, more)] in ascending.array_windows() {
                if less.iter().zip(more).any(|(less, more)| less > more) {
                    let (less, more) = (spell(less), spell(more));
                    return invalid(format!(
                        "the {low} shape of {name:?}, {less}, exceeds its {high}, {more}"
                    ));
                }
            }
            profile.min.0.push((name.clone(), min.unwrap_or(usual).clone()));
            profile.usual.0.push((name.clone(), usual.clone()));
            profile.max.0.push((name.clone(), max.unwrap_or(usual).clone()));
        }
        Ok(profile)
    }
}
