use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use prost::Message;
use tempfile::NamedTempFile;

use super::{export, external, import, proto};
use crate::error::{Error, Result, invalid_model};
use crate::graph::Model;

/// The newest IR version that `proto/onnx.proto` describes.
const NEWEST_IR_VERSION: i64 = 14;

/// Protobuf parsers refuse a message of 2 GiB or more. The margin is for external tensors' entries.
const LARGEST_MESSAGE: usize = (2 << 30) - (16 << 20);

/// Where a model came from.
pub struct Source {
    data_files: Vec<PathBuf>,
}

pub fn read(path: &Path) -> Result<(Model, Source)> {
    let bytes = map(path)?;
    let mut message = match proto::ModelProto::decode(bytes.clone()) {
        Ok(message) => message,
        Err(cause) => {
            invalid_model!("{} is not an ONNX file, or is cut short ({cause})", path.display())
        }
    };
    let version = message.ir_version();
    if version > NEWEST_IR_VERSION && message.encoded_len() != bytes.len() {
        return Err(Error::Limit(format!(
            "the model has IR version {version}, with fields that would be lost: \
             trtmend knows versions up to {NEWEST_IR_VERSION}"
        )));
    }
    let data_files = external::attach(&mut message, folder_of(path))?;
    Ok((import::model(message)?, Source { data_files }))
}

/// Writes the model, and its external weights to `<path>.data`. Each file appears whole or not at all.
pub fn write(model: Model, source: &Source, path: &Path) -> Result<()> {
    let mut message = export::model(model);
    let data_path = data_path(path, source);
    let location = data_path.file_name().unwrap_or_default().to_string_lossy();
    if message.encoded_len() - external::size(&mut message) > LARGEST_MESSAGE {
        external::mark_large(&mut message);
    }
    let weights = external::detach(&mut message, &location);
    let failed = |source| Error::Write { path: path.to_owned(), source };
    let model_file =
        stage(path, |file| file.write_all(&message.encode_to_vec())).map_err(failed)?;
    if !weights.is_empty() {
        let data_file = stage(path, |file| weights.write_to(file)).map_err(failed)?;
        data_file.persist(&data_path).map_err(|error| failed(error.error))?;
    }
    model_file.persist(path).map(drop).map_err(|error| failed(error.error))
}

/// `<path>.data`, unless the input model keeps its own weights there.
fn data_path(path: &Path, source: &Source) -> PathBuf {
    let in_use: Vec<_> =
        source.data_files.iter().filter_map(|it| fs::canonicalize(it).ok()).collect();
    let mut candidate = path.with_added_extension("data");
    for number in 1.. {
        if !fs::canonicalize(&candidate).is_ok_and(|file| in_use.contains(&file)) {
            break;
        }
        candidate = path.with_added_extension(format!("{number}.data"));
    }
    candidate
}

/// Fills a temporary file from which `destination` is one rename away.
fn stage(
    destination: &Path,
    fill: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<NamedTempFile> {
    if fs::metadata(destination).is_ok_and(|existing| !existing.is_file()) {
        return Err(io::Error::other("it is not a regular file"));
    }
    // Unlike tempfile's default, this gives the permissions of any other new file.
    let mut file =
        tempfile::Builder::new().make_in(folder_of(destination), |path| File::create_new(path))?;
    fill(file.as_file_mut())?;
    Ok(file)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The contents of a file, mapped if it is a regular one.
pub fn map(path: &Path) -> Result<Bytes> {
    let contents = || {
        let file = File::open(path)?;
        if !file.metadata()?.is_file() {
            return fs::read(path).map(Bytes::from);
        }
        // SAFETY: the mapping is read-only, and trtmend replaces files by renaming, never in place.
        // That no other process rewrites the model meanwhile is the caller's part, as documented.
        unsafe { memmap2::Mmap::map(&file) }.map(Bytes::from_owner)
    };
    contents().map_err(|source| Error::Read { path: path.to_owned(), source })
}
