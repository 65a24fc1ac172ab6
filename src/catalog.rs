//! The operators that one run knows: ours, and those of `--operators`.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use trtmend_contract::Contract;
use trtmend_ir::error::{Error, Result};
use trtmend_ir::graph::{Model, Node};
use trtmend_ir::printable::printable;
use trtmend_operators::{CATALOG, NAMESPACE};
use trtmend_sdk::Operator;

use crate::spelling::Spelling;

/// By default, trtmend's own operators.
#[derive(Clone, Debug)]
pub struct Catalog(Arc<Contents>);

#[derive(Clone, Debug, Default)]
struct Contents {
    operators: Vec<&'static Operator>,
    spellings: Vec<Spelling>,
    /// Each outside catalog, and its file.
    files: Vec<(trtmend_sdk::Catalog, PathBuf)>,
}

impl Default for Catalog {
    fn default() -> Self {
        static OURS: LazyLock<Catalog> = LazyLock::new(|| {
            let mut contents = Contents::default();
            for operator in CATALOG.operators {
                contents.add(operator).expect("every test of `fix` reads our operators");
            }
            Catalog(contents.into())
        });
        OURS.clone()
    }
}

impl Catalog {
    /// Ours, and then those of each file.
    pub fn with_files(paths: &[impl AsRef<Path>]) -> Result<Self> {
        let mut catalog = Self::default();
        paths.iter().try_for_each(|it| Arc::make_mut(&mut catalog.0).add_file(it.as_ref()))?;
        Ok(catalog)
    }

    pub fn operators(&self) -> impl Iterator<Item = &'static Operator> {
        self.0.operators.iter().copied()
    }

    pub fn contracts(&self) -> impl Iterator<Item = &'static Contract> {
        self.operators().map(|operator| &operator.contract)
    }

    /// No two operators share a name, whatever their domains.
    pub fn find(&self, name: &str) -> Option<&'static Operator> {
        self.operators().find(|operator| operator.contract.name == name)
    }

    /// The operator that a node or a function in its own domain stands for.
    pub fn find_in(&self, domain: &str, name: &str) -> Option<&'static Operator> {
        self.operators().find(|it| it.contract.namespace == domain && it.contract.name == name)
    }

    pub fn operator_of(&self, node: &Node) -> Option<&'static Operator> {
        self.find_in(&node.domain, &node.op)
    }

    pub fn has_domain(&self, domain: &str) -> bool {
        self.contracts().any(|contract| contract.namespace == domain)
    }

    /// The spellings that need no `--map`.
    pub fn spellings(&self) -> &[Spelling] {
        &self.0.spellings
    }

    /// The outside libraries whose operators the model calls. One that lies beside its file is
    /// given by its path, and any other by its name.
    pub fn outside_libraries(&self, model: &Model) -> Vec<PathBuf> {
        let called: Vec<_> =
            model.nodes().into_iter().filter_map(|it| self.operator_of(it)).collect();
        let is_called = |operator: &&Operator| called.iter().any(|it| std::ptr::eq(*it, *operator));
        let used =
            self.0.files.iter().filter(|(catalog, _)| catalog.operators.iter().any(is_called));
        let library = |(catalog, file): &(trtmend_sdk::Catalog, PathBuf)| {
            let beside = std::path::absolute(file.with_file_name(catalog.library)).ok();
            beside.filter(|it| it.is_file()).unwrap_or_else(|| catalog.library.into())
        };
        used.map(library).collect()
    }
}

impl Contents {
    fn add_file(&mut self, path: &Path) -> Result<()> {
        let catalog = read(path)?;
        // One text always gives the same operators, so this is a file that was named twice.
        if self.files.iter().any(|(earlier, _)| std::ptr::eq(earlier.operators, catalog.operators))
        {
            return Ok(());
        }
        for &operator in catalog.operators {
            let Contract { namespace, name, .. } = operator.contract;
            let added = match self.owner_of(name) {
                Some(owner) => Err(format!(
                    "{owner} has an operator of that name, and TensorRT's parser ignores domains"
                )),
                None if namespace == NAMESPACE => {
                    Err(format!("the namespace {NAMESPACE} is trtmend's"))
                }
                None => self.add(operator),
            };
            added.map_err(|cause| refusal(path, format!("operator {name:?}: {cause}")))?;
        }
        self.files.push((catalog, path.to_owned()));
        Ok(())
    }

    fn add(&mut self, operator: &'static Operator) -> Result<(), String> {
        for text in operator.spellings {
            let spelling: Spelling = text.parse().map_err(|error: Error| error.to_string())?;
            spelling
                .mapping
                .check_against([&operator.contract].into_iter())
                .map_err(|it| it.to_string())?;
            self.spellings.push(spelling);
        }
        self.operators.push(operator);
        Ok(())
    }

    fn owner_of(&self, name: &str) -> Option<String> {
        let has =
            |it: &trtmend_sdk::Catalog| it.operators.iter().any(|it| it.contract.name == name);
        let file = self.files.iter().find(|(catalog, _)| has(catalog));
        file.map(|(_, path)| path.display().to_string())
            .or_else(|| has(&CATALOG).then(|| "trtmend".into()))
    }
}

/// trtmend's own operators in the format of `--operators` or, given a file, that file's, once they
/// have been checked.
pub fn operators_as_json(file: Option<&Path>) -> Result<String> {
    let known = Catalog::with_files(file.as_slice())?;
    let catalog = known.0.files.first().map_or(CATALOG, |(catalog, _)| *catalog);
    catalog.to_json().map_err(|error| Error::Internal(error.to_string()))
}

fn read(path: &Path) -> Result<trtmend_sdk::Catalog> {
    let text = fs::read_to_string(path).map_err(|error| refusal(path, error.to_string()))?;
    trtmend_sdk::Catalog::from_json(&text).map_err(|error| refusal(path, error.to_string()))
}

fn refusal(path: &Path, cause: String) -> Error {
    let message = format!("cannot use the operators in {}: {cause}", path.display());
    Error::InvalidOption(printable(&message).to_string())
}
