//! The operators that one run knows.

use std::sync::{Arc, LazyLock};

use trtmend_contract::Contract;
use trtmend_ir::graph::Node;
use trtmend_operators::CATALOG;
use trtmend_sdk::Operator;

use crate::mapping::Mapping;

/// trtmend's own operators, unless others were added.
#[derive(Clone, Debug)]
pub struct Catalog {
    operators: Arc<[&'static Operator]>,
    spellings: Arc<[Mapping]>,
}

impl Default for Catalog {
    fn default() -> Self {
        static OURS: LazyLock<Catalog> = LazyLock::new(|| {
            let texts = CATALOG.operators.iter().flat_map(|operator| operator.spellings);
            let parsed = texts.map(|text| text.parse().expect("every test of `fix` parses them"));
            Catalog { operators: CATALOG.operators.into(), spellings: parsed.collect() }
        });
        OURS.clone()
    }
}

impl Catalog {
    pub fn operators(&self) -> impl Iterator<Item = &'static Operator> {
        self.operators.iter().copied()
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
    pub fn spellings(&self) -> &[Mapping] {
        &self.spellings
    }
}
