//! Starts the user's Python.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::{env, io};

/// Has `spawn` run the folder `scripts`, so that Python imports from there and not from the working
/// directory. The error says what could not be run.
pub fn start<T>(
    python: Option<&Path>,
    scripts: &Path,
    spawn: impl Fn(&mut Command) -> io::Result<T>,
) -> Result<T, String> {
    let with = |python: &Path| spawn(Command::new(python).arg(scripts).envs(search_path()));
    let started =
        python.map_or_else(|| with("python".as_ref()).or_else(|_| with("python3".as_ref())), with);
    let tried = python.map_or("`python` or `python3` from PATH".into(), Path::to_string_lossy);
    started.map_err(|error| format!("cannot run {tried}: {error}"))
}

/// `PYTHONPATH` without the empty entries that `PYTHONPATH=$PYTHONPATH:more` leaves, which would
/// stand for the working directory.
fn search_path() -> Option<(&'static str, OsString)> {
    let given = env::var_os("PYTHONPATH")?;
    let entries = env::split_paths(&given).filter(|entry| !entry.as_os_str().is_empty());
    Some(("PYTHONPATH", env::join_paths(entries).ok()?))
}
