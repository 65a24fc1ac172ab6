//! A file that gets its name only once it is whole.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::mapped::{Source, folder_of};
use super::permissions::Ceiling;
use crate::error::{Error, Result};

/// Writes something that was made from `source`, such as an engine, as safely as a model: whole or
/// not at all, through links, never over the input or a device, and no more readable than the input.
pub fn write_file(contents: &[u8], source: &Source, path: &Path) -> Result<()> {
    let write = || {
        if source.is_model(path) {
            return Err(io::Error::other("it is the input"));
        }
        let mut staged = Staged::new(path, source)?;
        staged.file.write_all(contents)?;
        staged.publish()
    };
    write().map_err(|source| Error::Write { path: path.to_owned(), source })
}

/// Finds out before a long job whether its result could be written, and to which canonical path.
pub fn check_writable(path: &Path, source: &Source, may_be_input: bool) -> Result<PathBuf> {
    let staged = match !may_be_input && source.is_model(path) {
        true => Err(io::Error::other("it is the input")),
        false => Staged::new(path, source),
    };
    staged.map(|it| it.destination).map_err(|source| Error::write(path, source))
}

pub struct Staged {
    pub file: NamedTempFile,
    destination: PathBuf,
}

impl Staged {
    /// An empty, hidden file beside the one that `path` leads to.
    pub fn new(path: &Path, source: &Source) -> io::Result<Self> {
        if source.is_data(path) {
            return Err(io::Error::other("it holds the input's weights"));
        }
        let destination = resolve(path)?;
        let replaced = fs::metadata(&destination).ok();
        let ceiling = Ceiling { sources: source.metadata(), replaced };
        let mut builder = tempfile::Builder::new();
        ceiling.request(&mut builder);
        let file = builder.prefix(".trtmend-").tempfile_in(folder_of(&destination))?;
        ceiling.settle(file.as_file())?;
        Ok(Self { file, destination })
    }

    pub fn publish(self) -> io::Result<()> {
        self.file.persist(self.destination)?;
        Ok(())
    }
}

/// The canonical path of the regular file that `path` leads to, which need not exist yet.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    let not_a_file = || io::Error::other("it is not a regular file");
    match fs::metadata(path) {
        Ok(existing) if existing.is_file() => fs::canonicalize(path),
        Ok(_) => Err(not_a_file()),
        // A circle of links ends here.
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
        Err(_) if path.is_symlink() => resolve(&folder_of(path).join(fs::read_link(path)?)),
        Err(_) => {
            // `file_name` overlooks the slash of "folder/".
            let is_last = |name: &&OsStr| {
                path.as_os_str().as_encoded_bytes().ends_with(name.as_encoded_bytes())
            };
            let name = path.file_name().filter(is_last).ok_or_else(not_a_file)?;
            Ok(fs::canonicalize(folder_of(path))?.join(name))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_replaced_but_never_the_input() {
        let folder = tempfile::tempdir().unwrap();
        let [model, engine] = ["model", "engine"].map(|name| folder.path().join(name));
        fs::write(&model, "model").unwrap();
        let mut source = Source::default();
        source.map_model(&model).unwrap();

        write_file(b"first", &source, &engine).unwrap();
        write_file(b"second", &source, &engine).unwrap();
        let error = write_file(b"third", &source, &model).unwrap_err();

        assert!(error.to_string().ends_with("it is the input"));
        assert_eq!(fs::read(engine).unwrap(), b"second");
        assert_eq!(fs::read(model).unwrap(), b"model");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
    }
}
