//! Runs a narrow model on the user's inputs, and widens it until its answers hold.

mod probes;

use std::collections::BTreeSet;
use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};

use probes::Probes;
use serde::de::DeserializeOwned;
use tempfile::TempDir;
use trtmend_ir::error::{Error, Result};
use trtmend_ir::graph::{Element, Model};
use trtmend_ir::infer::Facts;
use trtmend_ir::onnx::{self, Source};
use trtmend_sdk::Route;

use crate::options::{Measured, Options, Plugins, Precision};
use crate::precision::plan::{LARGEST_FLOAT16, LEAST_NORMAL_FLOAT16, Plan};
use crate::precision::rewrite::imitate;
use crate::rulebook::rulebook;
use crate::{engine, python};

/// Other inputs may give somewhat larger values than the samples.
const HEADROOM: f32 = 2.0;
/// Products that are still undecided after so many runs stay float32.
const MOST_TRIALS: usize = 48;

/// `None` if the options ask for no precision, or give no inputs.
pub fn measure(
    model: &Model,
    source: &Source,
    options: &Options,
    interrupt: &AtomicBool,
) -> Result<Option<Measured>> {
    let Some(element) = options.precision.narrow_element().filter(|_| !options.inputs.is_empty())
    else {
        return Ok(None);
    };
    let mut options = options.clone();
    let mut wide = model.clone();
    engine::run(
        &mut wide,
        &rulebook(),
        &Options { precision: Precision::Fp32, ..options.clone() },
    )?;
    let mut facts = Facts::new(options.catalog.contracts());
    facts.declare_inputs(&wide.graph, &wide.values, |input, axis| options.bounds(input, axis));
    facts.infer_graph(&wide.graph, &wide.values);

    let plan = Plan::new(&wide, &facts, &options, element)?;
    let probes = Probes::of(&wide, &facts, &plan);
    let bench = Bench::new(source, options.clone(), interrupt)?;
    let peaks: Vec<Option<f32>> =
        bench.run("reference", probes.reference(&wide, &facts), &probes)?;
    let fits = |peak: f32| {
        peak * HEADROOM <= LARGEST_FLOAT16
            && !(f32::MIN_POSITIVE..LEAST_NORMAL_FLOAT16).contains(&peak)
    };
    let outliers = probes
        .ranged
        .iter()
        .zip(peaks)
        .filter(|(_, peak)| element == Element::Float16 && !peak.is_none_or(fits));
    let out_of_range = outliers.flat_map(|(it, _)| it.1.clone()).collect();
    let mut measured = Measured { out_of_range, ..Measured::default() };

    options.measured = Some(measured.clone());
    let mut products = Plan::new(&wide, &facts, &options, element)?.products;
    products.sort_by(|a, b| b.1.total_cmp(&a.1));
    measured.inexact = products.iter().map(|it| it.0.clone()).collect();
    // Whole groups are tried at once, the costliest first, and halved if they fail.
    let mut groups = vec![&products[..]];
    for _ in 0..MOST_TRIALS {
        let Some(group) = groups.pop() else { break };
        let tried: BTreeSet<_> = group.iter().map(|it| it.0.clone()).collect();
        let trial = Measured { inexact: &measured.inexact - &tried, ..measured.clone() };
        options.measured = Some(trial.clone());
        let mut narrow = probes.trial(&wide, &facts);
        imitate(&mut narrow, &facts, &Plan::new(&wide, &facts, &options, element)?);
        probes.freeze(&mut narrow, &facts);
        match bench.run("trial", narrow, &probes)? {
            Some(error) if error <= options.tolerance() => measured = Measured { error, ..trial },
            _ if group.len() > 1 => {
                groups.extend([&group[group.len() / 2..], &group[..group.len() / 2]])
            }
            _ => {}
        }
    }
    Ok(Some(measured))
}

/// ONNX Runtime, in a child process of Python.
struct Bench<'a> {
    source: &'a Source,
    options: Options,
    interrupt: &'a AtomicBool,
    folder: TempDir,
}

impl<'a> Bench<'a> {
    fn new(source: &'a Source, options: Options, interrupt: &'a AtomicBool) -> Result<Self> {
        let prepare = || {
            let folder = tempfile::Builder::new().prefix("trtmend-").tempdir()?;
            fs::write(folder.path().join("__main__.py"), include_str!("child.py")).map(|()| folder)
        };
        let folder = prepare().map_err(|source| Error::write(&std::env::temp_dir(), source))?;
        Ok(Self { source, options, interrupt, folder })
    }

    fn run<T: DeserializeOwned>(
        &self,
        action: &str,
        mut model: Model,
        probes: &Probes,
    ) -> Result<T> {
        if self.options.route() == Route::Plugin {
            let Options { target, catalog, .. } = self.options.clone();
            engine::run(
                &mut model,
                &rulebook(),
                &Options { plugins: Plugins::Never, target, catalog, ..Options::default() },
            )?;
        }
        let path = self.folder.path().join("model.onnx");
        onnx::write(model, self.source, &path, None)?;
        let counts = [probes.frozen.len(), probes.ranged.len()].map(|it| it.to_string());
        let done = python::start(self.options.python.as_deref(), self.folder.path(), |command| {
            command.arg(action).arg(&path).args(&counts).args(&self.options.inputs).output()
        });
        let failure = |cause: &str| {
            Error::Installation(format!("cannot measure --precision on --inputs: {cause}"))
        };
        let done =
            done.map_err(|cause| failure(&format!("{cause}. Name a Python with --python")))?;
        if self.interrupt.load(Ordering::Relaxed) {
            return Err(Error::Interrupted);
        }
        let [said, complaint] = [done.stdout, done.stderr].map(|it| {
            String::from_utf8_lossy(&it).trim().lines().last().unwrap_or_default().to_owned()
        });
        serde_json::from_str(&said)
            .ok()
            .filter(|_| done.status.success())
            .ok_or_else(|| failure(&complaint))
    }
}
