//! Compares the shapes that TensorRT gives the outputs with the model's. That needs no GPU.

use std::collections::BTreeMap;

use serde_json::json;
use trtmend_ir::error::Result;
use trtmend_ir::infer::{Dim, Fact};

use super::failure::{Failure, Kind};
use super::process::{Notes, PATIENCE};
use super::profile::Job;
use super::tensorrt::TensorRt;
use crate::shapes::spell_dynamic;

/// `None` stands for a length that is dynamic, or not known.
type Lengths = Vec<Option<i64>>;

/// Judges the network that has just been built: as far as its shapes are static, and then for the
/// least, the usual and the most of each input.
pub fn wrong_shape(job: &Job, tensorrt: &mut TensorRt) -> Result<Option<Failure>> {
    let bounds = job.bounds();
    let ends = (0..bounds.len()).filter(|&end| !bounds[end].is_empty());
    for end in [None].into_iter().chain(ends.map(Some)) {
        let inputs = end.map(|end| job.inputs.iter().map(|it| &it.shapes[end]).collect::<Vec<_>>());
        let request = json!({ "shapes": { "inputs": inputs } });
        let built = match tensorrt.ask(&request, PATIENCE, "Checking shapes")?.0 {
            Ok(built) => built,
            // The engine is not at fault if TensorRT fails on a network that was changed since.
            Err(_) if end.is_some() => break,
            Err(silence) => return Ok(Some(Failure::silent(&silence, &Notes::default()))),
        };
        if let Some(difference) = first_difference(job, end, &built) {
            let when = end.map(|end| format!(", for {}", bounds[end])).unwrap_or_default();
            return Ok(Some(Failure::new(Kind::WrongShape, &(difference + &when), String::new())));
        }
    }
    Ok(None)
}

fn first_difference(
    job: &Job,
    end: Option<usize>,
    built: &BTreeMap<String, Vec<i64>>,
) -> Option<String> {
    let facts = job.facts(end);
    job.model.graph.outputs.iter().find_map(|&output| {
        let value = &job.model.values[output];
        let got: Lengths =
            built.get(&value.name)?.iter().map(|&it| (it >= 0).then_some(it)).collect();
        let expected = expected(facts.get(output), value.declared.shape.as_ref())?;
        let differ = |(a, b): (&Option<i64>, &Option<i64>)| a.zip(*b).is_some_and(|(a, b)| a != b);
        (got.len() != expected.len() || got.iter().zip(&expected).any(differ)).then(|| {
            let [got, expected] = [got, expected].map(spell_dynamic);
            format!(
                "the output {:?} is {got} in the engine, but {expected} in the model",
                value.name
            )
        })
    })
}

/// What is inferred or, where that is nothing, what the file declares.
fn expected(fact: &Fact, declared: Option<&Lengths>) -> Option<Lengths> {
    match fact.shape.as_deref().filter(|_| !fact.is_declared) {
        Some(dims) => Some(dims.iter().map(Dim::known).collect()),
        // Exporters write an empty shape for an unknown one.
        None => declared.filter(|it| !it.is_empty()).cloned(),
    }
}
