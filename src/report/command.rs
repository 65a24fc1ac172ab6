//! The shell command that a report ends with.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use trtmend_ir::target::Feature;

use super::Subject;
use crate::options::Options;
use crate::shapes::Shapes;
use crate::{PLUGIN_LIBRARY, Plugins};

pub fn build(
    Subject { path, options, profile, has_plugins, outside_libraries, .. }: &Subject,
) -> String {
    let ours = options.plugin_library.clone().unwrap_or(PLUGIN_LIBRARY.into());
    let libraries = [&Vec::from_iter(has_plugins.then_some(ours))[..], outside_libraries].concat();
    build_for(path, options, &libraries, [&profile.min, &profile.max, &profile.max])
}

/// Builds the model at `path` for the least, the usual and the most of `shapes`.
pub fn build_for(
    path: &Path,
    options: &Options,
    libraries: &[PathBuf],
    shapes: [&Shapes; 3],
) -> String {
    let files = [("onnx", text(path)), ("saveEngine", text(&path.with_extension("engine")))];
    trtexec(
        options,
        files.into(),
        libraries,
        ["minShapes", "optShapes", "maxShapes"].into_iter().zip(shapes),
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
    let both = [("min-shapes", &options.min_shapes), ("max-shapes", &options.max_shapes)];
    both.into_iter()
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
