//! Rewrites ONNX models that TensorRT rejects so that they build, with the same answers.
//!
//! ```no_run
//! let mut options = trtmend::Options::default();
//! options.target = "trt10.7".parse()?;
//! let report = trtmend::fix("model.onnx", "fixed.onnx", &options)?;
//! for blocker in &report.blockers {
//!     eprintln!("{}: {}", blocker.cause, blocker.remedy);
//! }
//! # Ok::<(), trtmend::Error>(())
//! ```
//!
//! The model and its weights are mapped into memory, so they must not be modified during a call.

#![warn(missing_docs)]

mod build;
mod catalog;
mod checks;
mod engine;
mod explain;
mod mapping;
mod measuring;
mod options;
mod precision;
mod python;
mod report;
mod rulebook;
mod rules;
mod shapes;
mod spelling;

use std::path::Path;

pub use build::{BuildOptions, Progress};
pub use catalog::operators_as_json;
pub use engine::{Change, Edit, Finding, Grade, LoggedPatch, Narrowing, WideNodes};
pub use explain::{explain, explain_with};
pub use mapping::Mapping;
pub use options::{Options, Plugins, Precision};
use report::Subject;
pub use report::{Engine, Report};
use rulebook::rulebook;
pub use shapes::Shapes;
pub use trtmend_ir::error::Error;
use trtmend_ir::error::contain;
pub use trtmend_ir::target::Target;
use trtmend_ir::{graph, onnx};

/// The file name of the plugin library.
pub const PLUGIN_LIBRARY: &str = trtmend_operators::CATALOG.library;

/// Judges the model as it stands, and says which findings [`fix`] repairs. Nothing is written.
pub fn check(model: impl AsRef<Path>, options: &Options) -> Result<Report, Error> {
    let options = &build::with_installed_target(options)?;
    contain(|| {
        let path = model.as_ref();
        let (mut model, source) = onnx::read(path)?;
        let options = &for_model(&model, &source, options)?;
        let subject = Subject::new(&model, path, options)?;
        Ok(Report::of_check(engine::run(&mut model, &rulebook(), options)?, &subject))
    })
}

/// Writes the fixed model to `output`, even if blockers remain, and judges it.
///
/// External weights go to `<output>.data`, or to a numbered name if another model has that one.
/// On an error, nothing has been written.
pub fn fix(
    model: impl AsRef<Path>,
    output: impl AsRef<Path>,
    options: &Options,
) -> Result<Report, Error> {
    let options = &build::with_installed_target(options)?;
    contain(|| {
        let (mut model, source) = onnx::read(model.as_ref())?;
        let options = &for_model(&model, &source, options)?;
        let report = mend(&mut model, output.as_ref(), options)?;
        onnx::write(model, &source, output.as_ref(), options.progress)?;
        Ok(report)
    })
}

/// As [`fix`], for a model in memory that has no external weights. It writes only to measure on `inputs`.
pub fn fix_bytes(model: Vec<u8>, options: &Options) -> Result<(Vec<u8>, Report), Error> {
    let options = &build::with_installed_target(options)?;
    contain(|| {
        let mut model = onnx::from_bytes(model.into())?;
        let options = &for_model(&model, &onnx::Source::default(), options)?;
        let report = mend(&mut model, Path::new("fixed.onnx"), options)?;
        Ok((onnx::to_bytes(model)?, report))
    })
}

/// Fixes the model, builds it with the installed TensorRT, and repairs what that rejects.
///
/// `engine` is written only if the report has no blockers. TensorRT runs in a child process of
/// Python. Set the target to [`Target::AUTO`] to take it from the installed release.
pub fn build(
    model: impl AsRef<Path>,
    engine: impl AsRef<Path>,
    options: &Options,
    building: &BuildOptions,
) -> Result<Report, Error> {
    contain(|| build::run(model.as_ref(), engine.as_ref(), options, building))
}

/// `options`, with what only the model can tell.
fn for_model(
    model: &graph::Model,
    source: &onnx::Source,
    options: &Options,
) -> Result<Options, Error> {
    if options.precision == Precision::Fp32
        && !(options.inputs.is_empty() && options.keep_float32.is_empty())
    {
        return Err(Error::InvalidOption(
            "--inputs and --keep-float32 do nothing here without --precision".to_owned(),
        ));
    }
    let mut options = options.clone();
    options.name_shapes(model)?;
    options.measured = measuring::measure(model, source, &options, &Default::default())?;
    Ok(options)
}

fn mend(model: &mut graph::Model, output: &Path, options: &Options) -> Result<Report, Error> {
    let run = engine::run(model, &rulebook(), options)?;
    let report = Report::of_fix(run, &Subject::new(model, output, options)?);
    engine::provider::move_plugins(model, options);
    Ok(report)
}
