use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, FromArgMatches, ValueHint};
use trtmend_ir::error::Error;
use trtmend_ir::graph::{Element, Model, Node};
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

const NARROWING: &str = "Precision";
/// TensorRT multiplies float32 in TF32, which keeps three digits.
const TOLERANCE: f64 = 0.01;
const REPLAYING: &str = "Finding a harmful patch";

/// What a model is checked against, and how it is fixed.
#[derive(Clone, Debug, Default, Args)]
#[non_exhaustive]
pub struct Options {
    /// The release that will build the model: trt7.0 to trt11.N, rtx1.N, a platform such as jetpack6.2, or auto for the installed one
    #[arg(long, default_value_t)]
    pub target: Target,
    /// The Python that has TensorRT, if not the one on PATH
    #[arg(long, value_name = "PROGRAM", value_hint = clap::ValueHint::CommandName)]
    pub python: Option<PathBuf>,
    /// How to write an operator that the target has no layer for
    #[arg(long, value_enum, default_value_t)]
    pub plugins: Plugins,
    /// The smallest shapes of dynamic inputs, as x:1x3x8,y:1x4; bounds do not freeze an axis
    #[arg(
        long,
        alias = "minShapes",
        value_name = "SHAPES",
        default_value_t,
        hide_default_value = true
    )]
    pub min_shapes: Shapes,
    /// The shapes of dynamic inputs to tune the engine for; by default the largest
    #[arg(
        long,
        alias = "optShapes",
        value_name = "SHAPES",
        default_value_t,
        hide_default_value = true
    )]
    pub opt_shapes: Shapes,
    /// The largest shapes of dynamic inputs
    #[arg(
        long,
        alias = "maxShapes",
        value_name = "SHAPES",
        default_value_t,
        hide_default_value = true
    )]
    pub max_shapes: Shapes,
    /// Take a custom node as one of the known operators; may be repeated
    #[arg(long = "map", value_name = "DOMAIN::OP=OPERATOR", long_help = MAP_HELP)]
    pub mappings: Vec<Mapping>,
    /// Also know the operators of an outside plugin library, from its JSON file; may be repeated
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub operators: Vec<PathBuf>,
    /// Compute convolutions, matrix products and what lies between them in this type
    #[arg(long, value_enum, default_value_t, ignore_case = true, help_heading = NARROWING)]
    pub precision: Precision,
    /// Keep a node or an operator in float32; a name may end in *. May be repeated
    #[arg(long, value_name = "NAME", help_heading = NARROWING)]
    pub keep_float32: Vec<String>,
    /// Real inputs, by name, to measure --precision on; `build` also runs the engine on the first. May be repeated
    #[arg(long, value_name = "FILE.npz", value_hint = ValueHint::FilePath, help_heading = NARROWING)]
    pub inputs: Vec<PathBuf>,
    /// How far a result may be off, as a share of its range; by default 0.01
    #[arg(long, value_name = "SHARE", value_parser = share, help_heading = NARROWING)]
    pub tolerance: Option<f64>,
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
    #[arg(skip)]
    pub(crate) measured: Option<Measured>,
}

/// The type that most of a float32 model is to compute in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum Precision {
    /// Every type stays as it is
    #[default]
    #[value(alias = "float32")]
    Fp32,
    /// Float16
    #[value(aliases = ["float16", "half"])]
    Fp16,
    /// Bfloat16, which has float32's range but fewer digits than float16
    #[value(alias = "bfloat16")]
    Bf16,
}

impl Precision {
    pub(crate) fn narrow_element(self) -> Option<Element> {
        match self {
            Self::Fp32 => None,
            Self::Fp16 => Some(Element::Float16),
            Self::Bf16 => Some(Element::Bfloat16),
        }
    }
}

/// What the user's inputs have shown about a narrow model. Nodes are given by their labels.
#[derive(Clone, Debug, Default)]
pub(crate) struct Measured {
    pub out_of_range: BTreeSet<String>,
    pub inexact: BTreeSet<String>,
    pub error: f64,
}

fn share(text: &str) -> Result<f64, &'static str> {
    let number = match text.trim().strip_suffix('%') {
        Some(percent) => percent.trim().parse().map(|it: f64| it / 100.0),
        None => text.trim().parse(),
    };
    number.ok().filter(|it| (0.0..=1.0).contains(it)).ok_or("it is not a number from 0 to 1")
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
    /// A bare plugin node in the domain trt.plugins, for ONNX Runtime's TensorRT provider
    #[value(name = "onnxruntime", alias = "ort")]
    OnnxRuntime,
}

impl Plugins {
    pub(crate) fn are_required(self) -> bool {
        matches!(self, Self::Require | Self::OnnxRuntime)
    }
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
        if self.plugins.are_required() && !self.target.has(Feature::Plugins) {
            let message = format!("plugins are required, but {} takes none", self.target);
            return Err(Error::InvalidOption(message));
        }
        let (needed, first) = match self.precision {
            Precision::Bf16 => (Feature::StrongTypes, "trt10.0"),
            _ => (Feature::LayerPrecisions, "trt8.4"),
        };
        if let Some(element) = self.precision.narrow_element().filter(|_| !self.target.has(needed))
        {
            let cause = format!(
                "{} cannot keep {element} to chosen layers, as {first} and later can",
                self.target
            );
            return Err(Error::InvalidOption(cause));
        }
        let catalog = Catalog::with_files(&self.operators)?;
        self.mappings.iter().try_for_each(|mapping| mapping.check_against(catalog.contracts()))?;
        Ok(Self { catalog, ..self.clone() })
    }

    /// Gives each shape that has no name to the only input of `model`.
    pub(crate) fn name_shapes(&mut self, model: &Model) -> Result<(), Error> {
        let all = [&mut self.min_shapes, &mut self.opt_shapes, &mut self.max_shapes];
        all.into_iter().try_for_each(|shapes| shapes.name_after(model))
    }

    pub(crate) fn tolerance(&self) -> f64 {
        self.tolerance.unwrap_or(TOLERANCE)
    }

    /// How an operator is written if the target has no layer for it.
    pub(crate) fn route(&self) -> Route {
        match self.plugins {
            _ if !self.target.has(Feature::Plugins) => Route::StandardOperators,
            Plugins::Never => Route::StandardOperators,
            Plugins::Prefer if self.target.has(Feature::PluginBeforeFunction) => {
                Route::PluginAndFunction
            }
            Plugins::Prefer | Plugins::Require | Plugins::OnnxRuntime => Route::Plugin,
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
