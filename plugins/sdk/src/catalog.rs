//! The operators of one plugin library, and the file that describes them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use trtmend_contract::Contract;
use trtmend_ir::target::is_standard_operator;

use crate::operator::{Body, Operator};
use crate::stored::{self, Encoded, Stored};

/// The version of the format, which `docs/operator-files.md` describes.
const VERSION: u64 = 1;

/// The operators of one plugin library.
#[derive(Clone, Copy, Debug)]
pub struct Catalog {
    /// The library's file name, for the command that a report suggests.
    pub library: &'static str,
    /// Their names differ from each other's, and from those of the standard operators.
    pub operators: &'static [&'static Operator],
}

/// Why a catalog cannot be written or read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct CatalogError(String);

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    trtmend_operators: u64,
    library: &'static str,
    operators: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    contract: Contract,
    spellings: Vec<&'static str>,
    #[serde(borrow)]
    cost: Option<&'static str>,
    fallback: Vec<Encoded>,
}

impl Catalog {
    /// The file that `trtmend --operators` reads. Fails if an operator's declaration is unsound.
    pub fn to_json(&self) -> Result<String, CatalogError> {
        let entry = |&operator: &&'static Operator| {
            let Operator { contract, spellings, cost, body, .. } = operator;
            let fallback = contract.validate().and_then(|()| match body {
                Body::Formula(formula) => stored::encode(contract, *formula),
                Body::Stored(stored) => Ok(stored.encoded.clone()),
            });
            let fallback = fallback.map_err(|cause| about(contract, cause))?;
            Ok(Entry { contract: *contract, spellings: spellings.to_vec(), cost: *cost, fallback })
        };
        let operators = self.operators.iter().map(entry).collect::<Result<_, _>>()?;
        let file = File { trtmend_operators: VERSION, library: self.library, operators };
        let json = serde_json::to_string_pretty(&file).expect("a catalog is plain data") + "\n";
        // The author hears of what a user's command would refuse.
        Self::from_json(&json).map(|_| json)
    }

    /// Reads what [`Self::to_json`] wrote. Such operators have no kernel and no native layer.
    ///
    /// A catalog is never freed, so one text is read only once in a process.
    pub fn from_json(text: &str) -> Result<Self, CatalogError> {
        type Outcomes = BTreeMap<String, Result<Catalog, CatalogError>>;
        static READ: Mutex<Outcomes> = Mutex::new(BTreeMap::new());
        let mut read = READ.lock().unwrap_or_else(PoisonError::into_inner);
        read.entry(text.to_owned()).or_insert_with(|| Self::of(parse(text)?)).clone()
    }

    fn of(File { library, operators, .. }: File) -> Result<Self, CatalogError> {
        let mut names = BTreeSet::new();
        let operator = |Entry { contract, spellings, cost, fallback }| {
            let refusal = |cause| about(&contract, cause);
            contract.validate().map_err(refusal)?;
            if is_standard_operator(contract.name) {
                let cause =
                    "a standard operator has that name, and TensorRT's parser ignores domains";
                return Err(refusal(cause.to_owned()));
            }
            if !names.insert(contract.name) {
                return Err(refusal("it is listed twice".to_owned()));
            }
            let stored = Stored::new(&contract, fallback).map_err(refusal)?;
            let body = Body::Stored(Box::leak(Box::new(stored)));
            let operator = Operator { cost, ..Operator::with_body(contract, body) };
            Ok(&*Box::leak(Box::new(operator.spellings(spellings.leak()))))
        };
        let operators = operators.into_iter().map(operator).collect::<Result<Vec<_>, _>>()?;
        Ok(Self { library, operators: operators.leak() })
    }
}

fn parse(text: &str) -> Result<File, CatalogError> {
    let json: Value = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| CatalogError(format!("it is not JSON: {error}")))?;
    let cause = match json["trtmend_operators"].as_u64() {
        None => "it does not list operators: it has no version in `trtmend_operators`".to_owned(),
        Some(VERSION) if has_controls(&json) => "a text in it has a control character".to_owned(),
        Some(VERSION) => {
            let file = serde_path_to_error::deserialize(&*Box::leak(Box::new(json)));
            return file.map_err(|error| CatalogError(error.to_string()));
        }
        Some(other) => format!("its format has version {other}, but this trtmend reads {VERSION}"),
    };
    Err(CatalogError(cause))
}

/// `trtmend explain` prints the texts, which must not steer the terminal.
fn has_controls(json: &Value) -> bool {
    match json {
        Value::String(text) => text.chars().any(|it| it.is_control() && !"\n\t".contains(it)),
        Value::Array(items) => items.iter().any(has_controls),
        Value::Object(fields) => fields.values().any(has_controls),
        _ => false,
    }
}

fn about(contract: &Contract, cause: String) -> CatalogError {
    CatalogError(format!("operator {:?}: {cause}", contract.name))
}
