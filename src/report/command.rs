//! The shell command that a report ends with.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use rustc_hash::FxHashSet;
use trtmend_ir::graph::{Element, Model, Node};
use trtmend_ir::target::{Feature, Target};

use super::Subject;
use crate::options::Options;
use crate::shapes::Shapes;
use crate::{PLUGIN_LIBRARY, Plugins};

pub fn build(
    Subject { path, options, profile, has_plugins, outside_libraries, types, .. }: &Subject,
) -> String {
    let ours = options.plugin_library.clone().unwrap_or(PLUGIN_LIBRARY.into());
    let libraries = [&Vec::from_iter(has_plugins.then_some(ours))[..], outside_libraries].concat();
    build_for(path, options, &libraries, [&profile.min, &profile.usual, &profile.max], types)
}

/// Builds the model at `path` for the least, the usual and the most of `shapes`.
pub fn build_for(
    path: &Path,
    options: &Options,
    libraries: &[PathBuf],
    shapes: [&Shapes; 3],
    types: &str,
) -> String {
    let files = [("onnx", text(path)), ("saveEngine", text(&path.with_extension("engine")))];
    trtexec(
        options,
        files.into(),
        libraries,
        ["minShapes", "optShapes", "maxShapes"].into_iter().zip(shapes),
    ) + types
}

/// The flags with which trtexec computes in the model's own types, if some of those have 16 bits.
pub fn types(model: &Model, target: Target) -> String {
    let is_narrow = |it: Element| matches!(it, Element::Float16 | Element::Bfloat16);
    let nodes = model.nodes();
    let stored =
        model.graph.initializers.iter().map(|(value, tensor)| (*value, Some(tensor.element)));
    let fed = model.graph.inputs.iter().map(|&it| (it, model.values[it].declared.element));
    let cast = nodes
        .iter()
        .filter(|it| it.standard_op() == "Cast")
        .filter_map(|it| Some((it.output(0)?, Element::from_code(it.int("to")?))));
    let narrow: FxHashSet<_> = stored
        .chain(fed)
        .chain(cast)
        .filter(|it| it.1.is_some_and(is_narrow))
        .map(|it| it.0)
        .collect();
    if narrow.is_empty() || target.has(Feature::OnlyStrongTypes) {
        return String::new();
    }
    if target.has(Feature::StrongTypes) {
        return " --stronglyTyped".to_owned();
    }
    if !target.has(Feature::LayerPrecisions) {
        return String::new();
    }
    // Whatever is not named stays float32, which is safe. trtexec splits this list at those marks.
    let is_named =
        |it: &&&Node| it.op != "Cast" && !it.name.is_empty() && !it.name.contains([':', ',', '*']);
    let layers = nodes
        .iter()
        .filter(is_named)
        .filter(|it| it.inputs.iter().flatten().any(|it| narrow.contains(it)));
    let list: String = layers.map(|it| format!(",{}:fp16", it.name)).collect();
    line(
        " --fp16",
        vec![
            ("precisionConstraints", "obey".to_owned()),
            ("layerPrecisions", format!("*:fp32{list}")),
        ],
    )
}

/// Times the engine at `path`.
pub fn run(path: &Path, options: &Options, libraries: &[PathBuf], shapes: &Shapes) -> String {
    trtexec(options, vec![("loadEngine", text(path))], libraries, [("shapes", shapes)])
}

/// trtexec, or the same tool under TensorRT-RTX's name for it.
fn trtexec<'a>(
    Options { target, .. }: &Options,
    mut flags: Vec<(&'a str, String)>,
    libraries: &[PathBuf],
    shapes: impl IntoIterator<Item = (&'a str, &'a Shapes)>,
) -> String {
    if target.has(Feature::Plugins) {
        let flag = if target.has(Feature::PluginV3) && !target.has(Feature::DynamicV3Plugins) {
            // The library then registers itself, and TensorRT need not find its creators.
            "staticPlugins"
        } else if target.has(Feature::DynamicPluginsFlag) {
            "dynamicPlugins"
        } else {
            "plugins"
        };
        flags.extend(libraries.iter().map(|library| (flag, text(library))));
    }
    let given = shapes.into_iter().filter(|(_, shapes)| !shapes.is_empty());
    flags.extend(given.map(|(flag, shapes)| (flag, shapes.to_string())));
    line(if target.is_rtx() { "tensorrt_rtx" } else { "trtexec" }, flags)
}

/// `trtmend build`, for a model that needs no more fixing. The target is then the installed one.
pub fn confirm(Subject { path, options, outside_libraries, .. }: &Subject) -> String {
    let mut flags = bounds(options).collect::<Vec<_>>();
    flags.extend(options.operators.iter().map(|file| ("operators", text(file))));
    flags.extend(outside_libraries.iter().map(|library| ("load", text(library))));
    flags.extend(options.python.as_deref().map(|python| ("python", text(python))));
    let (model, engine) = (text(path), text(&path.with_extension("engine")));
    line(&format!("trtmend build {} -o {}", quote(&model), quote(&engine)), flags)
}

fn bounds(options: &Options) -> impl Iterator<Item = (&'static str, String)> {
    let Options { min_shapes, opt_shapes, max_shapes, .. } = options;
    [("min-shapes", min_shapes), ("opt-shapes", opt_shapes), ("max-shapes", max_shapes)]
        .into_iter()
        .filter(|(_, shapes)| !shapes.is_empty())
        .map(|(flag, it)| (flag, it.to_string()))
}

pub fn fix(Subject { path, options, .. }: &Subject) -> String {
    let mut flags = vec![("target", options.target.to_string())];
    if options.plugins != Plugins::default() {
        flags.extend(
            options.plugins.to_possible_value().map(|it| ("plugins", it.get_name().to_owned())),
        );
    }
    flags.extend(bounds(options));
    flags.extend(options.operators.iter().map(|file| ("operators", text(file))));
    flags.extend(options.mappings.iter().map(|mapping| ("map", mapping.to_string())));
    let precision = options.precision.narrow_element().and(options.precision.to_possible_value());
    flags.extend(precision.map(|it| ("precision", it.get_name().to_owned())));
    flags.extend(options.keep_float32.iter().map(|name| ("keep-float32", name.clone())));
    flags.extend(options.inputs.iter().map(|file| ("inputs", text(file))));
    flags.extend(options.tolerance.map(|it| ("tolerance", it.to_string())));
    flags.extend(options.disabled.iter().map(|rule| ("disable", rule.clone())));
    flags.extend(options.requested.iter().map(|rule| ("apply", rule.clone())));
    flags.extend(options.stop_after.map(|last| ("stop-after", last.to_string())));
    let (model, output) = (text(path), text(&path.with_extension("fixed.onnx")));
    line(&format!("trtmend fix {} -o {}", quote(&model), quote(&output)), flags)
}

fn line(program: &str, flags: Vec<(&str, String)>) -> String {
    let flag = |(name, value): (&str, String)| format!(" --{name}={}", quote(&value));
    program.to_owned() + &flags.into_iter().map(flag).collect::<String>()
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

/// One shell word. Commas, colons and `=` are safe in a POSIX shell, and fill every list of shapes.
fn quote(word: &str) -> Cow<'_, str> {
    if word.chars().all(|it| it.is_ascii_alphanumeric() || "_-+./:,=".contains(it)) {
        return word.into();
    }
    shlex::Quoter::new().allow_nul(true).quote(word).unwrap_or_default()
}
