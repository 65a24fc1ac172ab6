use std::path::PathBuf;
use std::str::FromStr;

use trtmend_ops::{OPERATORS, Operator};

use crate::graph::Node;
use crate::onnx::canonical_domain;
use crate::target::Feature;
use crate::{Error, Shapes, Target};

/// What a model is checked against, and how it is fixed.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The release that will build the model.
    pub target: Target,
    /// Whether custom operators become plugins.
    pub plugins: Plugins,
    /// The smallest shapes of dynamic inputs. Bounds do not freeze an axis.
    pub min_shapes: Shapes,
    /// The largest shapes of dynamic inputs.
    pub max_shapes: Shapes,
    /// Custom nodes to take as one of trtmend's operators.
    pub mappings: Vec<Mapping>,
    /// The plugin library to name in the report's command, instead of its bare file name.
    pub plugin_library: Option<PathBuf>,
}

/// How an operator that the target has no layer for is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum Plugins {
    /// A plugin node and, from trt10.7, a function that runs when the library is not loaded
    #[default]
    Prefer,
    /// Standard operators only; implied by targets that take no plugins
    Never,
    /// A bare plugin node, so that a forgotten library is an error and not a slow engine
    Require,
}

/// Takes a custom node as one of trtmend's operators. Parsed from `my.domain::Op=ThreeInterpolate`.
#[derive(Clone, Debug)]
pub struct Mapping {
    domain: String,
    op: String,
    operator: &'static Operator,
}

impl Options {
    pub(crate) fn validate(&self) -> Result<(), Error> {
        if self.plugins == Plugins::Require && !self.target.has(Feature::Plugins) {
            let message = format!("plugins are required, but {} takes none", self.target);
            return Err(Error::InvalidOption(message));
        }
        Ok(())
    }

    /// The operator that the user says `node` is.
    pub(crate) fn mapped(&self, node: &Node) -> Option<&'static Operator> {
        self.mappings.iter().find(|mapping| mapping.matches(node)).map(|mapping| mapping.operator)
    }
}

impl Mapping {
    pub(crate) fn matches(&self, node: &Node) -> bool {
        self.op == node.op && self.domain == node.domain
    }
}

impl FromStr for Mapping {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let invalid = |cause| Error::InvalidOption(format!("cannot map {text:?}: {cause}"));
        let Some((node, name)) = text.split_once('=').filter(|(node, _)| !node.is_empty()) else {
            return Err(invalid("write it as my.domain::Op=ThreeInterpolate".to_owned()));
        };
        let Some(operator) = trtmend_ops::find(name) else {
            let names: Vec<_> = OPERATORS.iter().map(|operator| operator.name).collect();
            return Err(invalid(format!("the operators are {}", names.join(", "))));
        };
        let (domain, op) = node.rsplit_once("::").unwrap_or(("", node));
        Ok(Self { domain: canonical_domain(domain).to_owned(), op: op.to_owned(), operator })
    }
}

impl std::fmt::Display for Mapping {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}::{}={}", self.domain, self.op, self.operator.name)
    }
}
