//! `trtmend build`: asks TensorRT itself, and repairs what it rejects.
//!
//! TensorRT runs in a child [`process`]. When a build fails, [`reduce`] finds a small [`part`] that
//! fails alike, and the [`search`] asks the driver for one of the [`candidates`] after another.
//! With a GPU, the engine's [`answers`] are then compared with ONNX Runtime's.

mod answers;
mod bug_report;
mod builder;
mod candidates;
mod failure;
mod mending;
mod options;
mod output_shapes;
mod part;
mod process;
mod profile;
mod reduce;
mod search;
mod tensorrt;
mod verdict;

use std::fs;
use std::path::{Path, PathBuf};

use answers::Answers;
use builder::Builder;
use mending::{Mended, Mender};
pub use options::{BuildOptions, Progress};
use profile::{Job, Profile};
use search::{ENGINE, Outcome, Search, Stuck};
use serde_json::json;
use tensorrt::{TensorRt, encoded};
use trtmend_ir::error::{Error, Result};
use trtmend_ir::onnx::{self, Source};
use trtmend_ir::target::{Feature, Target};
use trtmend_operators::NAMESPACE;
use verdict::Circumstances;

use crate::checks::DOUBTFUL_USE;
use crate::checks::built::LIBRARY_MISSING;
use crate::engine::{Finding, provider};
use crate::measuring;
use crate::options::{Options, Precision};
use crate::report::{Engine, Report, command};

/// `options`, with the installed release as their target if that is `auto`.
pub fn with_installed_target(options: &Options) -> Result<Options> {
    let mut resolved = options.clone();
    if options.target == Target::AUTO {
        resolved.target = TensorRt::find(options, &BuildOptions::default())?.release.target()?;
    }
    resolved.resolved()
}

pub fn run(
    model: &Path,
    engine: &Path,
    common: &Options,
    options: &BuildOptions,
) -> Result<Report> {
    let (model, source) = onnx::read(model)?;
    check_outputs(engine, common, options, &source)?;
    let mut tensorrt = TensorRt::find(common, options)?;
    let mut resolved = common.clone();
    if common.target == Target::AUTO {
        resolved.target = tensorrt.release.target()?;
    }
    let mut resolved = resolved.resolved()?;
    let read = |file| tensorrt.inquire(&json!({ "read": { "file": encoded(file) } }), "Reading");
    let samples = common.inputs.first().map(PathBuf::as_path).map(read).transpose()?;
    let Profile { inputs, guessed } = Profile::new(&model, &mut resolved, samples.as_ref())?;

    if resolved.precision != Precision::Fp32 && !resolved.inputs.is_empty() {
        tensorrt.announce("Measuring the narrow model with ONNX Runtime.");
    }
    resolved.measured = measuring::measure(&model, &source, &resolved, &options.interrupt)?;

    let original = Job { model, inputs, catalog: resolved.catalog.clone() };
    let mender =
        Mender { options: resolved, original: &original, is_search_only: options.search_only };
    let mended = mender.mend(Vec::new())?;
    let libraries = libraries(&mended, &mender.options, options)?;
    let mut build = Build {
        engine: Engine { builder: tensorrt.release.to_string(), ..Engine::default() },
        builder: Builder::new(tensorrt, &source, libraries, options),
        next_command: String::new(),
        mender: &mender,
        options,
        guessed,
    };
    let mended = if mended.would_mislead() { mended } else { build.attempt(mended, engine)? };
    let engine = Engine { builds: build.builder.builds, ..build.engine };
    Ok(Report::of_build(mended.run, &mender.options, engine, build.next_command))
}

/// Refuses now what could not be written after the build.
fn check_outputs(
    engine: &Path,
    common: &Options,
    options: &BuildOptions,
    source: &Source,
) -> Result<()> {
    let outputs = [
        ("-o", Some(engine)),
        ("--onnx", options.onnx.as_deref()),
        ("--reduced", options.reduced.as_deref()),
    ];
    let read = common
        .inputs
        .iter()
        .map(|it| ("--inputs", it))
        .chain(options.libraries.iter().map(|it| ("--load", it)));
    let mut taken: Vec<_> =
        read.filter_map(|(flag, it)| Some((flag, fs::canonicalize(it).ok()?))).collect();
    for (flag, path) in outputs.into_iter().filter_map(|(flag, path)| Some((flag, path?))) {
        // Like `fix`, it may replace the model with its fixed form.
        let place = onnx::check_writable(path, source, flag == "--onnx")?;
        if let Some((other, _)) = taken.iter().find(|(_, it)| *it == place) {
            let cause = format!("{other} and {flag} both name {}", path.display());
            return Err(Error::InvalidOption(cause));
        }
        taken.push((flag, place));
    }
    Ok(())
}

/// The plugin libraries to load: ours if the model calls for it, and the user's.
fn libraries(mended: &Mended, common: &Options, options: &BuildOptions) -> Result<Vec<PathBuf>> {
    if !options.libraries.is_empty() && !common.target.has(Feature::Plugins) {
        let cause = format!("--load names a plugin library, but {} takes none", common.target);
        return Err(Error::InvalidOption(cause));
    }
    let calls_ours = common.target.has(Feature::Plugins) && mended.job.model.uses_domain(NAMESPACE);
    let ours = common.plugin_library.iter().filter(|_| calls_ours);
    // A bare name would be sought among the system's libraries.
    let locate = |it: &PathBuf| fs::canonicalize(it).map_err(|source| Error::read(it, source));
    ours.chain(&options.libraries).map(locate).collect()
}

struct Build<'a> {
    mender: &'a Mender<'a>,
    builder: Builder<'a>,
    options: &'a BuildOptions,
    /// The inputs whose shapes were guessed.
    guessed: Vec<String>,
    engine: Engine,
    next_command: String,
}

impl Build<'_> {
    /// Gives the model as it was built or given up, with what the build has shown among its findings.
    fn attempt(&mut self, mended: Mended, path: &Path) -> Result<Mended> {
        self.builder.tensorrt.announce(&format!("Building with {}.", self.engine.builder));
        let outcome = Search { mender: self.mender, builder: &mut self.builder }.run(mended)?;
        let valued: Vec<_> = self.builder.guessed.iter().cloned().collect();
        let mut mended = match outcome {
            Outcome::Built(mended) => self.deliver(*mended, path)?,
            Outcome::Failed(stuck) => {
                self.give_up(*stuck, &[&self.guessed[..], &valued].concat())?
            }
        };
        for (inputs, what) in
            [(&self.guessed, "a length of 1 on each dynamic axis of"), (&valued, "the value 1 in")]
        {
            if !inputs.is_empty() {
                mended.run.journal.assume(&format!(
                    "The engine takes only {what} {}: give --min-shapes and --max-shapes.",
                    inputs.join(", ")
                ));
            }
        }
        let Options { target, plugin_library, catalog, .. } = &self.mender.options;
        let lacks_library = |domain: &&str| plugin_library.is_none() || *domain != NAMESPACE;
        let nodes = mended.job.model.nodes();
        let mut domains =
            nodes.iter().filter_map(|it| Some(catalog.operator_of(it)?.contract.namespace));
        let is_wanted = target.has(Feature::Plugins) && self.options.libraries.is_empty();
        if let Some(domain) = domains.find(lacks_library).filter(|_| is_wanted) {
            mended.run.after.push(LIBRARY_MISSING.sign(Finding::new(
                format!(
                    "the plugin library of {domain} was not loaded, so its kernels are not used"
                ),
                "Name it with --load.",
            )));
        }
        Ok(mended)
    }

    fn deliver(&mut self, mut mended: Mended, path: &Path) -> Result<Mended> {
        mended.run.after.retain(|it| it.check != DOUBTFUL_USE.name);
        for finding in mended.run.after.iter_mut().filter(|it| it.blocks) {
            *finding = verdict::overruled(finding.clone(), &self.engine.builder);
        }
        let answers = answers::check(&mended.job, self.mender, &mut self.builder, self.options)?;
        mended.run.after.extend(verdict::of_answers(&answers, &mended.job.model));
        self.engine.not_run = match &answers {
            Answers::NotRun(cause) => Some((*cause).to_owned()),
            Answers::CouldNotRun { cause, .. } => Some(cause.clone()),
            Answers::Equal | Answers::Failed(_) | Answers::Differ(_) => None,
        };
        self.engine.ran = self.engine.not_run.is_none();
        if mended.run.after.iter().any(|it| it.blocks) {
            return Ok(mended);
        }

        let (built, source) = (self.builder.tensorrt.scratch(ENGINE), self.builder.source);
        let contents = fs::read(&built).map_err(|source| Error::read(&built, source))?;
        self.builder.tensorrt.check_interrupt()?;
        if let Some(onnx) = &self.options.onnx {
            let mut model = mended.job.model.clone();
            provider::move_plugins(&mut model, &self.mender.options);
            onnx::write(model, source, onnx, self.mender.options.progress)?;
        }
        onnx::write_file(&contents, source, path)?;
        (self.engine.built, self.engine.path) = (true, Some(path.to_string_lossy().into_owned()));
        let [_, usual, _] = mended.job.bounds();
        self.next_command =
            command::run(path, &self.mender.options, &self.builder.libraries, &usual);
        Ok(mended)
    }

    fn give_up(&mut self, mut stuck: Stuck, guessed: &[String]) -> Result<Mended> {
        let circumstances = Circumstances {
            guessed,
            is_budget_spent: self.builder.budget() < 2,
            has_reduced: self.options.reduced.is_some(),
        };
        let finding = verdict::of_failure(&stuck, &self.engine.builder, &circumstances);
        stuck.mended.run.after.push(finding);
        if let Some(path) = &self.options.reduced {
            let (part, own_weights) = bug_report::anonymous(&stuck, &mut self.builder)?;
            let (options, libraries) = (&self.mender.options, &self.builder.libraries);
            self.next_command = command::build_for(
                path,
                options,
                libraries,
                part.bounds().each_ref(),
                &command::types(&part.model, options.target),
            );
            onnx::write(part.model, self.builder.source, path, None)?;
            self.engine.reduced = Some(path.to_string_lossy().into_owned());
            self.engine.own_weights = own_weights;
        }
        Ok(stuck.mended)
    }
}
