//! Finds a name for a result's weights under which they harm no other model.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use prost::Message;

use super::external;
use super::mapped::{Source, folder_of};
use super::staged::resolve;
use crate::proto::ModelProto;

/// Where the weights of one output go.
pub struct DataPlace<'a> {
    source: &'a Source,
    /// Canonical, as the folders are.
    output: PathBuf,
    /// Loaders look beside the name that they are given, so a link into another folder makes two.
    folders: BTreeSet<PathBuf>,
}

impl<'a> DataPlace<'a> {
    pub fn new(path: &Path, source: &'a Source) -> io::Result<Self> {
        let output = resolve(path)?;
        let folders = [folder_of(&output).to_owned(), fs::canonicalize(folder_of(path))?].into();
        Ok(Self { source, output, folders })
    }

    pub fn paths(&self, name: &str) -> impl Iterator<Item = PathBuf> {
        self.folders.iter().map(move |folder| folder.join(name))
    }

    /// The first name that is free, or that the present output alone uses.
    pub fn name(&self) -> io::Result<String> {
        let own = locations(&self.output);
        self.first(|name| {
            self.paths(name).all(|path| {
                is_free(&path) || (own.contains(Path::new(name)) && self.may_replace(&path))
            })
        })
    }

    pub fn free_name(&self) -> io::Result<String> {
        self.first(|name| self.paths(name).all(|path| is_free(&path)))
    }

    /// Of `<output>.data`, `<output>.1.data` and so on.
    fn first(&self, will_do: impl Fn(&str) -> bool) -> io::Result<String> {
        let Some(output) = self.output.file_name().and_then(|name| name.to_str()) else {
            return Err(io::Error::other("ONNX needs the name of its weights to be valid UTF-8"));
        };
        let numbered = (1u64..).map(|number| format!("{output}.{number}.data"));
        let mut names = [format!("{output}.data")].into_iter().chain(numbered);
        Ok(names.find(|name| will_do(name)).expect("a folder has an end"))
    }

    fn may_replace(&self, data: &Path) -> bool {
        // A link may lead to a store that many models share.
        fs::symlink_metadata(data).is_ok_and(|it| it.is_file())
            && !self.source.is_data(data)
            && !self.source.is_model(data)
            && !self.is_shared(data)
    }

    /// Whether another model beside `data` refers to it, as a copy of the output does.
    fn is_shared(&self, data: &Path) -> bool {
        let folder = folder_of(data);
        let neighbours = fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path());
        neighbours
            .filter(|path| path.extension().is_some_and(|it| it.eq_ignore_ascii_case("onnx")))
            .filter(|path| fs::canonicalize(path).is_ok_and(|real| real != self.output))
            .any(|model| locations(&model).iter().any(|it| folder.join(it) == data))
    }
}

fn is_free(path: &Path) -> bool {
    fs::symlink_metadata(path).is_err()
}

/// The data files that a model refers to: none, if the file is missing or is not a model.
fn locations(model: &Path) -> BTreeSet<PathBuf> {
    let contents = model.is_file().then(|| Source::default().map_model(model).ok()).flatten();
    let message = contents.and_then(|it| ModelProto::decode(it).ok());
    message.map(|mut it| external::locations(&mut it)).unwrap_or_default()
}
