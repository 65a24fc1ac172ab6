//! From a model to files, or to bytes.

use std::path::Path;
use std::{fs, io};

use prost::Message;

use super::data_name::DataPlace;
use super::export;
use super::external::{self, Weights};
use super::mapped::{Source, TWO_GIB};
use super::sink::Sink;
use super::staged::Staged;
use crate::error::{Error, Result};
use crate::graph::Model;
use crate::proto;

/// The margin is for the entries that external tensors get.
const LARGEST_MESSAGE: usize = TWO_GIB - (16 << 20);

pub fn to_bytes(model: Model) -> Result<Vec<u8>> {
    let message = export::model(model);
    if message.encoded_len() >= TWO_GIB {
        return Err(Error::Limit(
            "the result has 2 GiB or more: fix the model as a file, with `trtmend fix`".into(),
        ));
    }
    Ok(message.encode_to_vec())
}

/// Writes the model, and its external weights to `<path>.data` or, if that is another model's, to a
/// numbered name. Whenever this stops, `path` holds what it held before or the whole result, each
/// with its own weights.
pub fn write(
    model: Model,
    source: &Source,
    path: &Path,
    progress: Option<fn(u64, u64)>,
) -> Result<()> {
    let mut message = export::model(model);
    let is_too_large =
        |it: &mut proto::ModelProto| it.encoded_len() - external::size(it) > LARGEST_MESSAGE;
    if is_too_large(&mut message) {
        external::mark_large(&mut message);
        if is_too_large(&mut message) {
            return Err(Error::Limit("the result has 2 GiB or more besides its weights".into()));
        }
    }
    let weights = external::detach(&mut message);
    let total = (weights.size() + message.encoded_len()) as u64;
    let mut writer = Writer { source, path, progress, written: 0, total };
    let outcome = writer.write(message, &weights);
    progress.inspect(|report| report(writer.total, writer.total));
    outcome.map_err(|source| Error::Write { path: path.to_owned(), source })
}

struct Writer<'a> {
    source: &'a Source,
    path: &'a Path,
    progress: Option<fn(u64, u64)>,
    written: u64,
    total: u64,
}

impl Writer<'_> {
    fn write(&mut self, mut message: proto::ModelProto, weights: &Weights) -> io::Result<()> {
        let path = self.path;
        if weights.is_empty() {
            return self.stage_model(&message)?.publish();
        }
        let place = DataPlace::new(path, self.source)?;
        let name = place.name()?;
        external::locate(&mut message, &name);
        let is_there = || {
            fs::metadata(path).is_ok_and(|it| it.len() == message.encoded_len() as u64)
                && fs::read(path).is_ok_and(|it| it == message.encode_to_vec())
        };
        // Two files cannot be replaced at once. If both change, a model with its own copy of the
        // new weights stands in meanwhile. A link would not do: ONNX Runtime refuses those.
        let needs_stand_in = place.paths(&name).any(|it| it.exists()) && !is_there();
        let spare = needs_stand_in.then(|| place.free_name()).transpose()?;
        let names = || spare.iter().chain([&name]);
        self.total *= names().flat_map(|name| place.paths(name)).count() as u64;

        let mut files = Vec::new();
        for name in names() {
            external::locate(&mut message, name);
            let model = self.stage_model(&message)?;
            for data in place.paths(name) {
                files.push(self.stage(&data, |sink| weights.write_to(sink))?);
            }
            files.push(model);
        }
        files.into_iter().try_for_each(Staged::publish)?;
        spare.iter().flat_map(|name| place.paths(name)).try_for_each(fs::remove_file)
    }

    fn stage_model(&mut self, message: &proto::ModelProto) -> io::Result<Staged> {
        self.stage(self.path, |sink| message.encode(sink).expect("a sink is never full"))
    }

    fn stage(&mut self, path: &Path, contents: impl FnOnce(&mut Sink)) -> io::Result<Staged> {
        let staged = Staged::new(path, self.source)?;
        let mut on_written = |count| {
            self.written += count as u64;
            self.progress.inspect(|report| report(self.written.min(self.total - 1), self.total));
        };
        Sink::fill(staged.file.as_file(), self.source, &mut on_written, contents)?;
        // Waiting for the disk is slow, but the only copy of a model must survive a power cut too.
        if self.source.is_model(self.path) {
            staged.file.as_file().sync_all()?;
        }
        Ok(staged)
    }
}
