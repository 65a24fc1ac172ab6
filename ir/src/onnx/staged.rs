//! A file that gets its name only once it is whole.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use tempfile::TempPath;

use super::mapped::folder_of;

pub struct Staged {
    pub file: File,
    /// `None` where the system lets a file have no name, so that even a kill leaves nothing.
    temporary: Option<TempPath>,
}

impl Staged {
    /// An empty file, with the permissions of the one that it will replace or else of any new file.
    pub fn new(destination: &Path) -> io::Result<Self> {
        let existing = fs::metadata(destination).ok();
        if existing.as_ref().is_some_and(|it| !it.is_file()) {
            return Err(io::Error::other("it is not a regular file"));
        }
        let folder = folder_of(destination);
        let staged = match nameless::create(folder) {
            Ok(file) => Self { file, temporary: None },
            Err(_) => {
                let (file, path) =
                    hidden().make_in(folder, |it| File::create_new(it))?.into_parts();
                Self { file, temporary: Some(path) }
            }
        };
        if let Some(existing) = existing {
            // Some file systems have no permissions to set.
            let _ = staged.file.set_permissions(existing.permissions());
        }
        Ok(staged)
    }

    /// A hidden name for the file beside `destination`, which lasts until it is dropped.
    pub fn name_beside(self, destination: &Path) -> io::Result<TempPath> {
        match self.temporary {
            Some(path) => Ok(path),
            None => {
                let link = |path: &Path| nameless::link(&self.file, path);
                Ok(hidden().make_in(folder_of(destination), link)?.into_temp_path())
            }
        }
    }

    pub fn publish(self, destination: &Path) -> io::Result<()> {
        Ok(self.name_beside(destination)?.persist(destination)?)
    }
}

fn hidden() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".trtmend-");
    builder
}

#[cfg(target_os = "linux")]
mod nameless {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, OFlags};

    use super::*;

    pub fn create(folder: &Path) -> io::Result<File> {
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let file = rustix::fs::open(folder, flags, 0o666.into())?.into();
        fs::symlink_metadata(in_proc(&file))?;
        Ok(file)
    }

    pub fn link(file: &File, path: &Path) -> io::Result<()> {
        Ok(rustix::fs::linkat(CWD, in_proc(file), CWD, path, AtFlags::SYMLINK_FOLLOW)?)
    }

    fn in_proc(file: &File) -> String {
        format!("/proc/self/fd/{}", file.as_raw_fd())
    }
}

#[cfg(not(target_os = "linux"))]
mod nameless {
    use super::*;

    pub fn create(_: &Path) -> io::Result<File> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
