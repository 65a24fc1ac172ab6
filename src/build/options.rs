use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use clap::{Args, ValueHint};

const BUILDING: &str = "Building";

const MOST_BUILDS: usize = 300;

/// What [`build`](crate::build) takes besides the options of [`fix`](crate::fix).
#[derive(Clone, Debug, Args)]
#[command(next_help_heading = BUILDING)]
#[non_exhaustive]
pub struct BuildOptions {
    /// Also write the model that the engine was built from
    #[arg(long, value_name = "FIXED", value_hint = ValueHint::FilePath)]
    pub onnx: Option<PathBuf>,
    /// If nothing helps, write the smallest part that fails, for a bug report
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub reduced: Option<PathBuf>,
    /// Load a library of your own plugins too; may be repeated
    #[arg(long = "load", value_name = "LIBRARY", value_hint = ValueHint::FilePath)]
    pub libraries: Vec<PathBuf>,
    /// The time limit of one build; by default it grows with the model
    #[arg(long, value_name = "SECONDS")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    pub timeout: Option<u64>,
    /// The most builds, of the model and of its parts; 1 searches for no repair
    #[arg(long, value_name = "N", default_value_t = MOST_BUILDS)]
    #[arg(value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(1..))]
    pub max_builds: usize,
    /// Do not run the engine, even if there is a GPU
    #[arg(long)]
    pub no_run: bool,
    /// Measures the search: respell no standard node until the builder has failed on it.
    #[arg(long, hide = true)]
    pub search_only: bool,
    /// Told what is going on.
    #[arg(skip)]
    pub progress: Option<fn(Progress)>,
    /// Set this to end the build with [`Error::Interrupted`](crate::Error::Interrupted).
    #[arg(skip)]
    pub interrupt: Arc<AtomicBool>,
}

/// What a build is doing.
#[derive(Clone, Copy, Debug)]
pub enum Progress<'a> {
    /// A new step, as a sentence.
    Step(&'a str),
    /// What is being waited for. It changes at most once a second, and is empty when the wait ends.
    Waiting(&'a str),
}

impl Default for BuildOptions {
    fn default() -> Self {
        Self {
            onnx: None,
            reduced: None,
            libraries: Vec::new(),
            timeout: None,
            max_builds: MOST_BUILDS,
            no_run: false,
            search_only: false,
            progress: None,
            interrupt: Arc::default(),
        }
    }
}
