use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, FromArgMatches, ValueHint};
use trtmend_ir::error::Error;
use trtmend_ir::graph::Node;
use trtmend_ir::target::{Feature, Target};
use trtmend_sdk::Route;

use crate::catalog::Catalog;
use crate::mapping::Mapping;
use crate::shapes::Shapes;

const MAP_HELP: &str = "\
Take a custom node as one of the known operators; may be repeated

Settings may follow, each after a comma:
  samples=16         a value for the operator's attribute; a list is 4:4
  samples=@nsample   the node's attribute of another name
  samples=@2         the node's constant input 2, counting from 0
  inputs=1:0         the node's inputs, in the operator's order
  outputs=1:0        the operator's outputs, in the node's order
  indices=int64      widens the operator's int32 outputs
  channels=last      the node has (B, ..., C) where the operator has (B, C, ...)
  coords=xyz         a voxelization gives x, y, z instead of z, y, x
  frames=2           a pillar scatter's one list of pillars fills 2 grids
  ignore=name:other  attributes of the node that do not affect its result";

const REPLAYING: &str = "Finding a harmful patch";

/// What a model is checked against, and how it is fixed.
#[derive(Clone, Debug, Default, Args)]
#[non_exhaustive]
pub struct Options {
    /// The release that will build the model: trt7.0 to trt11.N, rtx1.N, or auto for the installed one
    #[arg(long, default_value_t)]
    pub target: Target,
    /// The Python that has TensorRT, if not the one on PATH
    #[arg(long, value_name = "PROGRAM", value_hint = clap::ValueHint::CommandName)]
    pub python: Option<PathBuf>,
    /// How to write an operator that the target has no layer for
    #[arg(long, value_enum, default_value_t)]
    pub plugins: Plugins,
    /// The smallest shapes of dynamic inputs, as x:1x3x8,y:1x4; bounds do not freeze an axis
    #[arg(long, value_name = "SHAPES", default_value_t, hide_default_value = true)]
    pub min_shapes: Shapes,
    /// The largest shapes of dynamic inputs
    #[arg(long, value_name = "SHAPES", default_value_t, hide_default_value = true)]
    pub max_shapes: Shapes,
    /// Take a custom node as one of the known operators; may be repeated
    #[arg(long = "map", value_name = "DOMAIN::OP=OPERATOR", long_help = MAP_HELP)]
    pub mappings: Vec<Mapping>,
    /// Also know the operators of an outside plugin library, from its JSON file; may be repeated
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub operators: Vec<PathBuf>,
    /// Do not apply this rule; what it would repair stays a blocker. May be repeated
    #[arg(long = "disable", value_name = "RULE", value_delimiter = ',', help_heading = REPLAYING)]
    pub disabled: Vec<String>,
    /// Apply this rule at the end, although the target is not known to need it. May be repeated
    #[arg(long = "apply", value_name = "RULE", value_delimiter = ',', help_heading = REPLAYING)]
    pub requested: Vec<String>,
    /// Apply the first N patches, and then only those that keep the model valid
    #[arg(long, value_name = "N", help_heading = REPLAYING)]
    pub stop_after: Option<usize>,
    /// List every patch with its number
    #[arg(long, help_heading = REPLAYING)]
    pub log: bool,
    /// The plugin library to name in the report's command, instead of its bare file name.
    #[arg(skip)]
    pub plugin_library: Option<PathBuf>,
    /// Told the bytes written so far and their total. The two are equal once, when writing ends.
    #[arg(skip)]
    pub progress: Option<fn(u64, u64)>,
    #[arg(skip)]
    pub(crate) catalog: Catalog,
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
    /// Reads options as the command spells them, such as `--target=trt8.6`.
    pub fn from_arguments(
        arguments: impl IntoIterator<Item = impl Into<OsString> + Clone>,
    ) -> Result<Self, Error> {
        let command = clap::Command::new("trtmend").no_binary_name(true).disable_help_flag(true);
        let matches = Self::augment_args(command).try_get_matches_from(arguments);
        matches.and_then(|matches| Self::from_arg_matches(&matches)).map_err(|error| {
            let text = error.to_string();
            let cause = text.lines().next().unwrap_or_default().trim_start_matches("error: ");
            Error::InvalidOption(cause.to_owned())
        })
    }

    /// Checks the options, and gives them with the files of `operators` read.
    pub(crate) fn resolved(&self) -> Result<Self, Error> {
        if self.plugins == Plugins::Require && !self.target.has(Feature::Plugins) {
            let message = format!("plugins are required, but {} takes none", self.target);
            return Err(Error::InvalidOption(message));
        }
        let catalog = Catalog::with_files(&self.operators)?;
        self.mappings.iter().try_for_each(|mapping| mapping.check_against(catalog.contracts()))?;
        Ok(Self { catalog, ..self.clone() })
    }

    /// How an operator is written if the target has no layer for it.
    pub(crate) fn route(&self) -> Route {
        match self.plugins {
            _ if !self.target.has(Feature::Plugins) => Route::StandardOperators,
            Plugins::Never => Route::StandardOperators,
            Plugins::Prefer if self.target.has(Feature::PluginBeforeFunction) => {
                Route::PluginAndFunction
            }
            Plugins::Prefer | Plugins::Require => Route::Plugin,
        }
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
