//! The TensorRT that the user has installed.

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tempfile::TempDir;
use trtmend_ir::error::{Error, Result};
use trtmend_ir::printable::printable;
use trtmend_ir::target::Target;

use super::options::{BuildOptions, Progress};
use super::process::{Notes, PATIENCE, Process, Silence};
use crate::options::Options;

#[derive(Default, Deserialize)]
pub struct Release {
    /// `trt` or `rtx`, as a target starts.
    product: String,
    version: String,
}

pub struct TensorRt<'a> {
    pub release: Release,
    python: Option<&'a Path>,
    options: &'a BuildOptions,
    /// Started again after an abort or a hang. It must end before `folder` is removed.
    process: Option<Process>,
    folder: TempDir,
}

impl<'a> TensorRt<'a> {
    /// TensorRT or else TensorRT-RTX, unless the target says which.
    pub fn find(common: &'a Options, options: &'a BuildOptions) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("trtmend-").tempdir();
        let folder = folder.map_err(|source| Error::write(&std::env::temp_dir(), source))?;
        let python = common.python.as_deref();
        let mut found =
            Self { release: Release::default(), python, options, process: None, folder };
        let wants_rtx = common.target.is_rtx();
        found.release = found.start(if wants_rtx { &["rtx", "trt"] } else { &["trt", "rtx"] })?;
        if common.target != Target::AUTO && wants_rtx != found.release.is_rtx() {
            return Err(Error::Installation(format!(
                "the target is {}, but only {} is installed: leave out --target",
                common.target, found.release
            )));
        }
        Ok(found)
    }

    /// A place for a file that is removed with `self`.
    pub fn scratch(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn announce(&self, step: &str) {
        self.show(Progress::Step(&printable(step)));
    }

    pub fn check_interrupt(&self) -> Result<()> {
        if self.options.interrupt.load(Ordering::Relaxed) {
            Err(Error::Interrupted)
        } else {
            Ok(())
        }
    }

    /// `doing` is shown while the child works.
    pub fn ask<T: DeserializeOwned>(
        &mut self,
        request: &Value,
        limit: Duration,
        doing: &str,
    ) -> Result<(Result<T, Silence>, Notes)> {
        let mut process = match self.process.take() {
            Some(process) => process,
            None => {
                self.start(&[&self.release.product.clone()])?;
                self.process.take().expect("it has just started")
            }
        };
        process.send(request);
        self.wait(process, limit, doing)
    }

    /// Asks what does not involve a model, and so has no reason to fail.
    pub fn inquire<T: DeserializeOwned>(&mut self, request: &Value, doing: &str) -> Result<T> {
        let (reply, _) = self.ask(request, PATIENCE, doing)?;
        reply.map_err(|silence| Error::Installation(format!("Python failed: {silence}")))
    }

    fn start(&mut self, products: &[&str]) -> Result<Release> {
        let process = Process::start(self.python, self.folder.path(), products)?;
        let (release, _) = self.wait(process, PATIENCE, "Loading TensorRT")?;
        release.map_err(|silence| {
            Error::Installation(format!(
                "found no TensorRT: Python failed while it looked for tensorrt and tensorrt_rtx: \
                 {silence}. Name another with --python"
            ))
        })
    }

    fn wait<T: DeserializeOwned>(
        &mut self,
        mut process: Process,
        limit: Duration,
        doing: &str,
    ) -> Result<(Result<T, Silence>, Notes)> {
        let mut shown = None;
        let answer = process.receive(limit, |elapsed| {
            let seconds = elapsed.as_secs();
            if shown.replace(seconds) != Some(seconds) {
                self.show(Progress::Waiting(&format!("{}: {seconds} s", printable(doing))));
            }
            self.check_interrupt()
        });
        self.show(Progress::Waiting(""));
        self.process = matches!(answer, Ok((Ok(_), _))).then_some(process);
        answer
    }

    fn show(&self, progress: Progress) {
        self.options.progress.inspect(|show| show(progress));
    }
}

impl Release {
    pub fn is_rtx(&self) -> bool {
        self.product == "rtx"
    }

    pub fn target(&self) -> Result<Target> {
        let numbers: Vec<_> = self.version.split('.').take(2).collect();
        format!("{}{}", self.product, numbers.join(".")).parse().map_err(|_| {
            Error::Installation(format!(
                "trtmend does not know {self}: name the nearest release with --target"
            ))
        })
    }
}

impl std::fmt::Display for Release {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "TensorRT{} {}", if self.is_rtx() { "-RTX" } else { "" }, self.version)
    }
}

/// A path as the child takes it. It need not be text.
pub fn encoded(path: &Path) -> &[u8] {
    path.as_os_str().as_encoded_bytes()
}
