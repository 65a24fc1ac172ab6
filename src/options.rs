use std::path::PathBuf;

use crate::graph::Node;
use crate::target::Feature;
use crate::{Error, Mapping, Shapes, Target};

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

impl Options {
    pub(crate) fn validate(&self) -> Result<(), Error> {
        if self.plugins == Plugins::Require && !self.target.has(Feature::Plugins) {
            let message = format!("plugins are required, but {} takes none", self.target);
            return Err(Error::InvalidOption(message));
        }
        Ok(())
    }

    /// The least and the most that the user allows for an axis of an input.
    pub(crate) fn bounds(&self, input: &str, axis: usize) -> (i64, i64) {
        let given = |shapes: &Shapes| shapes.get(input)?.get(axis).copied();
        (given(&self.min_shapes).unwrap_or(0), given(&self.max_shapes).unwrap_or(i64::MAX))
    }

    /// What the user says `node` is.
    pub(crate) fn mapping(&self, node: &Node) -> Option<&Mapping> {
        self.mappings.iter().find(|mapping| mapping.matches(node))
    }
}
