//! The files that a model was read from.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use bytes::Bytes;

use crate::error::{Error, Result, invalid_model};

/// Protobuf parsers refuse a message of this size or more.
pub const TWO_GIB: usize = 2 << 30;

/// What [`read`](super::read) took a model from, which a write must neither harm nor expose.
#[derive(Default)]
pub struct Source {
    /// Every path here is canonical.
    model: Option<PathBuf>,
    data_files: BTreeMap<PathBuf, Bytes>,
    /// Each mapped file, by the address at which it starts.
    mappings: BTreeMap<usize, (PathBuf, Bytes)>,
    metadata: Vec<Metadata>,
}

impl Source {
    /// The contents of the model's own file, which may be a pipe.
    pub(super) fn map_model(&mut self, path: &Path) -> Result<Bytes> {
        let mut contents = || {
            if !fs::metadata(path)?.is_file() {
                let mut contents = Vec::new();
                File::open(path)?.take(TWO_GIB as u64).read_to_end(&mut contents)?;
                return Ok(contents.into());
            }
            let real = self.model.insert(fs::canonicalize(path)?).clone();
            self.map(real)
        };
        contents().map_err(|source| Error::Read { path: path.to_owned(), source })
    }

    /// The contents of a file of weights, to which no link may lead from outside `folder`.
    pub(super) fn map_data(&mut self, folder: &Path, location: &str) -> Result<Bytes> {
        let path = folder.join(location);
        let failed = |source| Error::Read { path: path.clone(), source };
        let real = fs::canonicalize(&path).map_err(failed)?;
        if let Some(contents) = self.data_files.get(&real) {
            return Ok(contents.clone());
        }
        if !self.homes(folder).map_err(failed)?.iter().any(|home| real.starts_with(home)) {
            invalid_model!("{location:?} is a link to {real:?}, not in the model's folder");
        }
        if !real.is_file() {
            invalid_model!("{location:?} should hold weights, but is not a regular file");
        }
        let contents = self.map(real.clone()).map_err(failed)?;
        self.data_files.insert(real, contents.clone());
        Ok(contents)
    }

    /// The folders in which the weights of a model in `folder` may really be.
    fn homes(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        let folder = fs::canonicalize(folder)?;
        // In the Hugging Face cache, CACHE/REPO/snapshots links to REPO/blobs and to CACHE/blobs.
        let snapshots = folder.ancestors().filter(|it| it.ends_with("snapshots"));
        let owners = snapshots.flat_map(|it| it.ancestors().skip(1).take(2));
        let mut homes: Vec<_> = owners.map(|owner| owner.join("blobs")).collect();
        homes.extend(self.model.as_deref().map(|model| folder_of(model).to_owned()));
        homes.push(folder);
        Ok(homes)
    }

    fn map(&mut self, path: PathBuf) -> io::Result<Bytes> {
        let file = File::open(&path)?;
        self.metadata.push(file.metadata()?);
        // SAFETY: the mapping is read-only, and trtmend replaces files by renaming, never in place.
        // That no other process rewrites the model meanwhile is the caller's part, as documented.
        let mapping = unsafe { memmap2::Mmap::map(&file) }?;
        // Otherwise a look at one small tensor can make 2 MB of its neighbours resident.
        #[cfg(target_os = "linux")]
        let _ = mapping.advise(memmap2::Advice::NoHugePage);
        let contents = Bytes::from_owner(mapping);
        self.mappings.insert(contents.as_ptr().addr(), (path, contents.clone()));
        Ok(contents)
    }

    /// The file that `data` is a slice of, and where in it.
    pub(super) fn origin(&self, data: &[u8]) -> Option<(&Path, u64)> {
        let address = data.as_ptr().addr();
        let (start, (path, contents)) = self.mappings.range(..=address).next_back()?;
        let offset = address - start;
        (offset + data.len() <= contents.len()).then_some((path, offset as u64))
    }

    /// Of every file that was mapped.
    pub(super) fn metadata(&self) -> &[Metadata] {
        &self.metadata
    }

    pub(super) fn is_model(&self, path: &Path) -> bool {
        fs::canonicalize(path).is_ok_and(|real| Some(real) == self.model)
    }

    pub(super) fn is_data(&self, path: &Path) -> bool {
        fs::canonicalize(path).is_ok_and(|real| self.data_files.contains_key(&real))
    }
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
