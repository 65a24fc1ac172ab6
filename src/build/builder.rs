//! Builds models and parts of them, within a budget.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::json;
use trtmend_ir::error::{Error, Result};
use trtmend_ir::onnx::{self, Source};

use super::failure::{Failure, Kind};
use super::options::BuildOptions;
use super::output_shapes::wrong_shape;
use super::process::Stage;
use super::profile::Job;
use super::tensorrt::{TensorRt, encoded};

/// How many builds one that uses up its whole time limit counts as.
const COST_OF_TIMEOUT: usize = 30;

/// TensorRT-RTX's time limit, in seconds: for any model, and for each node and each megabyte. It
/// can take half a minute for one small LSTM.
const ALLOWANCE: (f64, f64) = (120.0, 0.2);
/// TensorRT gets so many times as long, since it times its kernels on the GPU.
const TUNING: f64 = 30.0;

/// A part that fails as its model did needs no more time to do so, and most builds that succeed
/// need far more. So a part gets this, and so many times what the model took.
const GRACE: (Duration, u32) = (Duration::from_secs(3), 3);

pub struct Builder<'a> {
    pub tensorrt: TensorRt<'a>,
    pub source: &'a Source,
    pub libraries: Vec<PathBuf>,
    /// How many builds there have been.
    pub builds: usize,
    /// The inputs whose values decide a shape, and were taken to be 1.
    pub guessed: BTreeSet<String>,
    budget: usize,
    timeout: Option<Duration>,
}

impl<'a> Builder<'a> {
    pub fn new(
        tensorrt: TensorRt<'a>,
        source: &'a Source,
        libraries: Vec<PathBuf>,
        options: &BuildOptions,
    ) -> Self {
        let (budget, timeout) = (options.max_builds, options.timeout.map(Duration::from_secs));
        Self { tensorrt, source, libraries, builds: 0, guessed: BTreeSet::new(), budget, timeout }
    }

    /// How many more builds there may be.
    pub fn budget(&self) -> usize {
        self.budget
    }

    pub fn time_limit(&self, job: &Job) -> Duration {
        let (graph, (start, each)) = (&job.model.graph, ALLOWANCE);
        let bytes: usize = graph.initializers.iter().filter_map(|(_, it)| it.byte_size()).sum();
        let seconds = (start + each * (graph.node_count() + (bytes >> 20)) as f64)
            * if self.tensorrt.release.is_rtx() { 1.0 } else { TUNING };
        self.timeout.unwrap_or(Duration::from_secs(seconds as u64))
    }

    pub fn encoded_libraries(&self) -> Vec<&[u8]> {
        self.libraries.iter().map(|it| encoded(it)).collect()
    }

    /// Writes a model to the scratch file `name`.
    pub fn store(&self, job: &Job, name: &str) -> Result<PathBuf> {
        let path = self.tensorrt.scratch(name);
        // Removed first, or the writer would take care to keep the last model whole.
        let _ = std::fs::remove_file(path.with_added_extension("data"));
        let _ = std::fs::remove_file(&path);
        onnx::write(job.model.clone(), self.source, &path, None)?;
        Ok(path)
    }

    /// Builds an engine into the scratch file `name`.
    pub fn build(&mut self, job: &Job, name: &str) -> Result<Option<Failure>> {
        let engine = self.tensorrt.scratch(name);
        let failure = self.attempt(job, self.time_limit(job), false, Some(&engine))?;
        Ok(self.charge(failure))
    }

    /// How a part fails, if it does so about as soon as its model did with `failure`.
    pub fn probe(
        &mut self,
        part: &Job,
        failure: &Failure,
        parse_only: bool,
    ) -> Result<Option<Failure>> {
        let limit = self.time_limit(part);
        if failure.kind == Kind::TimedOut {
            let found = self.attempt(part, limit, parse_only, None)?;
            return Ok(self.charge(found));
        }
        let soon = limit.min(GRACE.0 + GRACE.1 * failure.after);
        let found = self.attempt(part, soon, parse_only, None)?;
        Ok(self.charge(found.filter(|it| it.kind != Kind::TimedOut)))
    }

    /// Whether a part fails as its model did.
    pub fn reproduces(&mut self, part: &Job, failure: &Failure) -> Result<bool> {
        Ok(self.probe(part, failure, failure.is_in_parser())?.is_some_and(|it| it.is_like(failure)))
    }

    fn charge(&mut self, failure: Option<Failure>) -> Option<Failure> {
        let has_timed_out = failure.as_ref().is_some_and(|it| it.kind == Kind::TimedOut);
        self.budget = self.budget.saturating_sub(if has_timed_out { COST_OF_TIMEOUT } else { 1 });
        failure
    }

    fn attempt(
        &mut self,
        job: &Job,
        limit: Duration,
        parse_only: bool,
        engine: Option<&Path>,
    ) -> Result<Option<Failure>> {
        let request = json!({ "build": {
            "model": encoded(&self.store(job, "model.onnx")?),
            "inputs": job.inputs,
            "libraries": self.encoded_libraries(),
            "parse_only": parse_only,
            "engine": engine.map(encoded),
        }});
        self.builds += 1;
        let doing = format!("Build {}, of {} nodes", self.builds, job.model.graph.node_count());
        let start = Instant::now();
        let (reply, notes) = self.tensorrt.ask::<Option<Vec<String>>>(&request, limit, &doing)?;
        let failure = match reply {
            Ok(None) if parse_only => None,
            Ok(None) => wrong_shape(job, &mut self.tensorrt)?,
            Ok(Some(errors)) => Some(Failure::rejected(&errors, &notes)),
            Err(silence) => Some(Failure::silent(&silence, &notes)),
        };
        if let Some(failure) = failure.as_ref().filter(|_| notes.stage == Stage::Start) {
            let release = &self.tensorrt.release;
            let hint = if release.is_rtx() { "" } else { ". Unlike TensorRT-RTX, it needs a GPU" };
            let cause = format!("{release} cannot make a builder: {}{hint}", failure.message);
            return Err(Error::Installation(cause));
        }
        if engine.is_some() {
            self.guessed = notes.guessed.into_iter().collect();
        }
        Ok(failure.map(|it| it.taking(start.elapsed())))
    }
}
