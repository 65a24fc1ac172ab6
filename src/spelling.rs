//! The custom nodes that an operator declares as its own, in each convention that libraries have.

use std::str::FromStr;

use trtmend_ir::error::Error;
use trtmend_ir::graph::{Node, canonical_domain};

use crate::mapping::Mapping;

/// One meaning that nodes of some names may have, in the syntax that `Operator::spellings` describes.
#[derive(Clone, Debug)]
pub struct Spelling {
    /// Empty for any domain.
    domains: Vec<String>,
    pub names: Vec<String>,
    pub mapping: Mapping,
    /// What follows the node's name in a `--map` of this meaning.
    pub settings: String,
    /// What the model must show for the spelling to apply.
    pub sign: Option<Sign>,
    /// What sets it apart from the others of its name, as a clause after "if".
    pub meaning: Option<String>,
}

#[derive(Clone, Debug)]
pub enum Sign {
    /// This operator computes the node's first input.
    MadeBy(String),
    /// This operator reads the node's first output.
    ReadBy(String),
    /// Nothing reads the node's first output.
    Unread,
}

impl Spelling {
    /// A domain stands for those below it too, as a package does for its modules.
    pub fn names(&self, node: &Node) -> bool {
        let is_within = |domain: &String| {
            node.domain.strip_prefix(domain).is_some_and(|it| it.is_empty() || it.starts_with('.'))
        };
        self.names.contains(&node.op)
            && (self.domains.is_empty() || self.domains.iter().any(is_within))
    }

    /// Whether more than a name must match for it to apply.
    pub fn is_evidence(&self) -> bool {
        !self.domains.is_empty() || self.sign.is_some()
    }
}

impl FromStr for Spelling {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (text, meaning) = text.split_once(" # ").map_or((text, None), |it| (it.0, Some(it.1)));
        let (text, sign) = text.split_once(" when ").map_or((text, None), |it| (it.0, Some(it.1)));
        let mapping = text.parse()?;
        let (node, settings) = text.split_once('=').unwrap_or_default();
        let (domains, names) = node.rsplit_once("::").unwrap_or(("", node));
        let domains = domains.split('|').filter(|&it| it != "*").map(canonical_domain);
        Ok(Self {
            domains: domains.map(str::to_owned).collect(),
            names: names.split('|').map(str::to_owned).collect(),
            mapping,
            settings: settings.to_owned(),
            sign: sign.map(str::parse).transpose()?,
            meaning: meaning.map(str::to_owned),
        })
    }
}

impl FromStr for Sign {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.split(' ').collect::<Vec<_>>()[..] {
            ["made", "by", op] => Ok(Self::MadeBy(op.to_owned())),
            ["read", "by", op] => Ok(Self::ReadBy(op.to_owned())),
            ["unread"] => Ok(Self::Unread),
            _ => Err(Error::InvalidOption(format!(
                "a spelling applies when `made by OP`, `read by OP` or `unread`, not when {text:?}"
            ))),
        }
    }
}
