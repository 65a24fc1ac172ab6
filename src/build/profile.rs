//! The shapes that an engine is built for.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use trtmend_ir::error::{Error, Result, contain};
use trtmend_ir::graph::{Declaration, Element, Model, Number, Tensor};
use trtmend_ir::infer::{Fact, Facts};

use crate::catalog::Catalog;
use crate::options::Options;
use crate::shapes::{Shapes, spell};

/// The least, the usual and the most.
pub type Range = [Vec<i64>; 3];

const FLAGS: [&str; 3] = ["--min-shapes", "--opt-shapes", "--max-shapes"];

/// What one input may be.
#[derive(Clone, Serialize)]
pub struct Input {
    pub name: String,
    pub element: String,
    pub shapes: Range,
    /// TensorRT needs these too, for an input whose values decide a shape.
    pub values: Option<Range>,
}

/// One array of `--inputs`.
#[derive(Deserialize)]
pub struct Sample {
    element: String,
    shape: Vec<i64>,
    values: Option<Vec<i64>>,
}

/// A model, with an entry for each input that is fed.
#[derive(Clone)]
pub struct Job {
    pub model: Model,
    pub inputs: Vec<Input>,
    pub catalog: Catalog,
}

/// What the user's options make of a model's inputs.
pub struct Profile {
    pub inputs: Vec<Input>,
    /// Those that have a dynamic axis and no shape at all, and are built for a length of 1.
    pub guessed: Vec<String>,
}

impl Profile {
    /// Takes out of `options` the entries that give an input's values, which bound no shape.
    pub fn new(
        model: &Model,
        options: &mut Options,
        samples: Option<&BTreeMap<String, Sample>>,
    ) -> Result<Self> {
        options.name_shapes(model)?;
        let mut bounds =
            [&options.min_shapes, &options.opt_shapes, &options.max_shapes].map(Shapes::clone);
        let fed: Vec<_> = model.fed_inputs().into_iter().map(|it| &model.values[it]).collect();
        let values = bounds.each_mut().map(|shapes| {
            let gives_values = |(name, given): &mut (String, Vec<i64>)| {
                fed.iter().any(|it| it.name == *name && could_hold(&it.declared, given))
            };
            Shapes(shapes.0.extract_if(.., gives_values).collect())
        });
        bounds.iter().try_for_each(|shapes| shapes.check_against(model))?;

        let mut profile = Self { inputs: Vec::new(), guessed: Vec::new() };
        for input in fed {
            let (name, declared) = (&input.name, &input.declared);
            let sample = samples.map(|it| sample_for(name, declared, it)).transpose()?;
            let dims = declared.shape.as_deref().unwrap_or_default();
            let shapes = range("shape", name, &bounds, sample.map(|it| &it.shape))?;
            if shapes.is_none() && dims.contains(&None) {
                profile.guessed.push(name.clone());
            }
            let ones = || std::array::from_fn(|_| dims.iter().map(|it| it.unwrap_or(1)).collect());
            profile.inputs.push(Input {
                name: name.clone(),
                element: declared.element.map(|it| it.to_string()).unwrap_or_default(),
                shapes: shapes.unwrap_or_else(ones),
                values: range("value", name, &values, sample.and_then(|it| it.values.as_ref()))?,
            });
        }
        [options.min_shapes, options.opt_shapes, options.max_shapes] = bounds;
        Ok(profile)
    }
}

/// As trtexec does, a list for a static integer input is taken as its values.
fn could_hold(declared: &Declaration, given: &[i64]) -> bool {
    let count = match declared.shape.as_deref() {
        Some([]) => 1,
        Some([Some(length)]) => *length,
        _ => return false,
    };
    declared.element.is_some_and(Element::is_index) && count == given.len() as i64
}

/// An end that is not given reaches just as far as the others and the sample.
fn range(
    what: &str,
    name: &str,
    bounds: &[Shapes; 3],
    sample: Option<&Vec<i64>>,
) -> Result<Option<Range>> {
    let given = bounds.each_ref().map(|shapes| shapes.get(name));
    let Some(usual) = given[1].or(given[2]).or(given[0]).or(sample) else { return Ok(None) };
    let listed = |(flag, list): (&'static str, Option<_>)| Some((flag, list?));
    let flagged = FLAGS.into_iter().zip(given);
    let sampled = [FLAGS[0], "--inputs", FLAGS[2]].into_iter().zip([given[0], sample, given[2]]);
    for ascending in [flagged, sampled].map(|it| it.filter_map(listed).collect::<Vec<_>>()) {
        for [(low, less), (high, more)] in ascending.array_windows() {
            if less.len() != more.len() || less.iter().zip(*more).any(|(a, b)| a > b) {
                return Err(Error::InvalidOption(format!(
                    "the {what} of {name:?} in {low}, {}, exceeds that in {high}, {}",
                    spell(*less),
                    spell(*more)
                )));
            }
        }
    }
    let reaching = |pick: fn(i64, i64) -> i64| {
        usual.iter().zip(sample.unwrap_or(usual)).map(|(&a, &b)| pick(a, b)).collect()
    };
    let least = given[0].cloned().unwrap_or_else(|| reaching(i64::min));
    let most = given[2].cloned().unwrap_or_else(|| reaching(i64::max));
    Ok(Some([least, usual.clone(), most]))
}

fn sample_for<'a>(
    name: &str,
    declared: &Declaration,
    samples: &'a BTreeMap<String, Sample>,
) -> Result<&'a Sample> {
    let Some(sample) = samples.get(name) else {
        let names: Vec<_> = samples.keys().collect();
        return Err(Error::InvalidOption(format!("--inputs has {names:?}, but no {name:?}")));
    };
    // NumPy makes float64 and int64 unless it is told otherwise, and those are converted.
    let is_integer = declared.element.is_some_and(|it| it.is_integer() || it == Element::Bool);
    if is_integer && sample.element.starts_with("float") {
        let cause = format!("{name:?} takes integers, but --inputs has {}", sample.element);
        return Err(Error::InvalidOption(cause));
    }
    crate::shapes::check_fit(name, declared, &sample.shape)?;
    Ok(sample)
}

impl Job {
    /// What holds for the least, the usual or the most of every input or, without `end`, always.
    pub fn facts(&self, end: Option<usize>) -> Facts {
        let Model { graph, values, .. } = &self.model;
        let infer = || {
            let mut facts = Facts::new(self.catalog.contracts());
            facts.declare_inputs(graph, values, |_, _| (0, i64::MAX));
            for (value, input) in self.model.fed_inputs().into_iter().zip(&self.inputs) {
                let declared = &values[value].declared;
                if let Some(end) = end.filter(|_| declared.shape.is_some()) {
                    facts.set(value, input.fact(declared.element, end));
                }
            }
            facts.infer_graph(graph, values);
            Ok(facts)
        };
        // Known lengths make more constants, which may pass the limit on those.
        contain(infer).unwrap_or_default()
    }

    /// The profile in trtexec's spelling.
    pub fn bounds(&self) -> [Shapes; 3] {
        let fed = self.model.fed_inputs();
        let is_dynamic = |value| {
            self.model.values[value].declared.shape.as_ref().is_some_and(|it| it.contains(&None))
        };
        std::array::from_fn(|end| {
            let dynamic = self.inputs.iter().zip(&fed).filter(|(_, value)| is_dynamic(**value));
            Shapes(dynamic.map(|(it, _)| (it.name.clone(), it.shapes[end].clone())).collect())
        })
    }
}

impl Input {
    fn fact(&self, element: Option<Element>, end: usize) -> Fact {
        let shape = &self.shapes[end];
        let constant = || {
            let numbers = self.values.as_ref()?[end].iter().map(|&it| Number::Int(it));
            Some(Fact::stored(&Tensor::new(element?, shape, numbers)?))
        };
        constant().unwrap_or_else(|| {
            Fact::new(element, Some(shape.iter().map(|&it| it.into()).collect()))
        })
    }
}
