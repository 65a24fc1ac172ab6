//! From a model to files, or to bytes.

use std::path::{Path, PathBuf};
use std::{fs, io};

use prost::Message;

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

/// Writes the model, and its external weights to `<path>.data`. Whenever this stops, `path` holds
/// what it held before or the whole result, each with its own weights.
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
        if self.source.is_data(path) {
            return Err(io::Error::other("it holds the input's weights"));
        }
        if weights.is_empty() {
            return self.stage_model(&message)?.publish(path);
        }
        let data_path = self.data_path();
        external::locate(&mut message, name_of(&data_path)?);
        let is_there = || {
            fs::metadata(path).is_ok_and(|it| it.len() == message.encoded_len() as u64)
                && fs::read(path).is_ok_and(|it| it == message.encode_to_vec())
        };
        // Two files cannot be replaced at once. If both change, a model with its own copy of the
        // new weights stands in meanwhile. A link would not do: ONNX Runtime refuses those.
        let needs_stand_in = path.is_file() && data_path.exists() && !is_there();
        self.total *= if needs_stand_in { 2 } else { 1 };
        let model = self.stage_model(&message)?;
        let data = self.stage(&data_path, |sink| weights.write_to(sink))?;
        let mut copy = None;
        if needs_stand_in {
            let name = self.stage(&data_path, |sink| weights.write_to(sink))?.name_beside(path)?;
            external::locate(&mut message, name_of(&name)?);
            self.stage_model(&message)?.publish(path)?;
            copy = Some(name.keep()?);
        }
        data.publish(&data_path)?;
        model.publish(path)?;
        copy.map_or(Ok(()), fs::remove_file)
    }

    /// `<path>.data`, unless the input is there.
    fn data_path(&self) -> PathBuf {
        let mut candidate = self.path.with_added_extension("data");
        for number in 1.. {
            if !self.source.is_data(&candidate) && !self.source.is_model(&candidate) {
                break;
            }
            candidate = self.path.with_added_extension(format!("{number}.data"));
        }
        candidate
    }

    fn stage_model(&mut self, message: &proto::ModelProto) -> io::Result<Staged> {
        self.stage(self.path, |sink| message.encode(sink).expect("a sink is never full"))
    }

    fn stage(&mut self, path: &Path, contents: impl FnOnce(&mut Sink)) -> io::Result<Staged> {
        let staged = Staged::new(path)?;
        let mut on_written = |count| {
            self.written += count as u64;
            self.progress.inspect(|report| report(self.written.min(self.total - 1), self.total));
        };
        Sink::fill(&staged.file, self.source, &mut on_written, contents)?;
        // Waiting for the disk is slow, but the only copy of a model must survive a power cut too.
        if self.source.is_model(self.path) {
            staged.file.sync_all()?;
        }
        Ok(staged)
    }
}

fn name_of(path: &Path) -> io::Result<&str> {
    let name = path.file_name().and_then(|name| name.to_str());
    name.ok_or(io::Error::other("ONNX needs the name of its weights to be valid UTF-8"))
}
