//! Runs the engine beside ONNX Runtime, and finds the first tensor on which they differ.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use serde::Deserialize;
use serde_json::json;
use trtmend_ir::error::Result;
use trtmend_ir::graph::{Element, Node, ValueId};
use trtmend_ir::infer::Facts;

use super::builder::Builder;
use super::mending::Mender;
use super::options::BuildOptions;
use super::process::Stage;
use super::profile::Job;
use super::search::ENGINE;
use super::tensorrt::encoded;
use crate::options::{Options, Plugins, Precision};

/// How many inner tensors become outputs in one build. All of them might not fit in memory.
const MOST_EXPOSED: usize = 128;

pub enum Answers {
    Equal,
    /// By the user's wish, or for want of a GPU.
    NotRun(&'static str),
    /// There is a GPU, but something else is missing.
    CouldNotRun {
        cause: String,
        remedy: String,
    },
    Failed(String),
    Differ(Difference),
}

pub struct Difference {
    /// An output of the model that differs.
    pub output: ValueId,
    /// The first tensor on the way to it that differs, and how.
    pub first: (ValueId, String),
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Obstacle {
    NoGpu(()),
    Missing(Vec<String>),
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Comparison {
    /// By the names of the outputs that differ.
    Differences(BTreeMap<String, String>),
    NotRun(String),
    Failed(String),
}

/// `built` is the model whose engine the search has left.
pub fn check(
    built: &Job,
    mender: &Mender,
    builder: &mut Builder,
    options: &BuildOptions,
) -> Result<Answers> {
    if options.no_run {
        return Ok(Answers::NotRun("--no-run was given"));
    }
    let could_not = |cause: &str, remedy: &str| Answers::CouldNotRun {
        cause: cause.into(),
        remedy: remedy.into(),
    };
    match builder.tensorrt.inquire(&json!({ "obstacle": {} }), "Looking for a GPU")? {
        Some(Obstacle::NoGpu(())) => return Ok(Answers::NotRun("there is no GPU")),
        Some(Obstacle::Missing(packages)) => {
            let cause = format!("Python lacks {}", packages.join(" and "));
            return Ok(could_not(&cause, &format!("Run `pip install {}`.", packages.join(" "))));
        }
        None => {}
    }
    if built.model.nodes().iter().any(|node| node.is_random()) {
        return Ok(could_not("the model draws random numbers", "Pass them in as an input."));
    }
    builder.tensorrt.announce("Comparing the engine with ONNX Runtime.");
    // The fallback form, without the search's spellings, so that those are checked too.
    let in_standard_operators =
        Options { plugins: Plugins::Never, precision: Precision::Fp32, ..mender.options.clone() };
    let reference = Mender { options: in_standard_operators, ..*mender }.mend(Vec::new())?.job;
    let mut judge = Judge { built, reference: &reference, builder, options: &mender.options };
    let differences = match judge.compare(ENGINE, &reference)? {
        Comparison::Differences(differences) => differences,
        Comparison::NotRun(cause) => {
            return Ok(could_not(&cause, "Give real inputs with --inputs."));
        }
        Comparison::Failed(cause) => return Ok(Answers::Failed(cause)),
    };
    let Some(output) = first_of(&built.model.graph.outputs, built, &differences) else {
        return Ok(Answers::Equal);
    };
    let first = judge.trace(output.clone(), mender.original.model.values.count())?;
    Ok(Answers::Differ(Difference { output: output.0, first }))
}

struct Judge<'a, 'b> {
    built: &'a Job,
    reference: &'a Job,
    builder: &'a mut Builder<'b>,
    options: &'a Options,
}

impl Judge<'_, '_> {
    fn compare(&mut self, engine: &str, reference: &Job) -> Result<Comparison> {
        let mut inputs = reference.inputs.clone();
        for input in inputs.iter_mut().filter(|it| self.builder.guessed.contains(&it.name)) {
            input.values = Some(
                input.shapes.each_ref().map(|it| vec![1; it.iter().product::<i64>() as usize]),
            );
        }
        let request = json!({ "compare": {
            "engine": encoded(&self.builder.tensorrt.scratch(engine)),
            "reference": encoded(&self.builder.store(reference, "reference.onnx")?),
            "libraries": self.builder.encoded_libraries(),
            "inputs": inputs,
            "file": self.options.inputs.first().map(|it| encoded(it)),
            // The measurement may have used up the tolerance, and the engine rounds in its own way.
        "tolerance": self.options.tolerance() * if self.options.precision == Precision::Fp32 { 1.0 } else { 2.0 },
        }});
        let limit = self.builder.time_limit(reference);
        let (reply, notes) = self.builder.tensorrt.ask(&request, limit, "Running")?;
        Ok(reply.unwrap_or_else(|silence| match notes.stage {
            Stage::Run => Comparison::Failed(silence.to_string()),
            _ => Comparison::NotRun(format!("Python failed: {silence}")),
        }))
    }

    /// Goes back from a tensor that differs, until all that lead to it are equal. The first
    /// `from_file` values are the user's, and mean the same in both models.
    fn trace(
        &mut self,
        mut first: (ValueId, String),
        from_file: usize,
    ) -> Result<(ValueId, String)> {
        let (built, facts) = (self.built, self.built.facts(None));
        let shared: FxHashSet<_> =
            self.reference.model.graph.nodes.iter().flat_map(Node::defined).collect();
        let can_compare = |value: &ValueId| {
            let fact = facts.get(*value);
            let is_plain = |it: Element| it.is_float() || it.is_index() || it == Element::Bool;
            value.index() < from_file
                && shared.contains(value)
                && fact.content.is_none()
                && fact.element.is_some_and(is_plain)
        };
        let mut equal = FxHashSet::default();
        while self.builder.budget() > 0 {
            let mut suspects = leading_to(first.0, &built.model.graph.nodes, &equal);
            suspects.retain(can_compare);
            let step = suspects.len().div_ceil(MOST_EXPOSED).max(1);
            let exposed: Vec<_> = suspects.into_iter().step_by(step).collect();
            if exposed.is_empty() {
                break;
            }
            let [tested, reference] =
                [built, self.reference].map(|it| exposing(it, &exposed, &facts));
            if self.builder.build(&tested, "traced.engine")?.is_some() {
                break;
            }
            let Comparison::Differences(differences) = self.compare("traced.engine", &reference)?
            else {
                break;
            };
            first = first_of(&exposed, built, &differences).unwrap_or(first);
            equal.extend(
                exposed
                    .iter()
                    .filter(|it| !differences.contains_key(&built.model.values[**it].name)),
            );
        }
        Ok(first)
    }
}

fn first_of(
    values: &[ValueId],
    job: &Job,
    differences: &BTreeMap<String, String>,
) -> Option<(ValueId, String)> {
    values.iter().find_map(|&it| Some((it, differences.get(&job.model.values[it].name)?.clone())))
}

/// The tensors from which `end` is computed, in order, back to those that are `equal`.
fn leading_to(end: ValueId, nodes: &[Node], equal: &FxHashSet<ValueId>) -> Vec<ValueId> {
    let mut reached = FxHashSet::from_iter([end]);
    let mut found = Vec::new();
    for node in nodes.iter().rev() {
        if node.defined().any(|it| reached.contains(&it)) {
            found.extend(node.defined().filter(|it| *it != end && reached.contains(it)));
            node.for_each_read(|it| reached.extend((!equal.contains(&it)).then_some(it)));
        }
    }
    found.reverse();
    found
}

fn exposing(job: &Job, values: &[ValueId], facts: &Facts) -> Job {
    let mut job = job.clone();
    for &value in values {
        let fact = facts.get(value);
        if let Some(element) = fact.element.filter(|_| !job.model.graph.outputs.contains(&value)) {
            job.model.graph.add_output(value, element, fact.rank());
        }
    }
    job
}
