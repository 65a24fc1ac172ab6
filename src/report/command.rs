//! The shell command that a report ends with.

use std::borrow::Cow;
use std::path::Path;

use clap::ValueEnum;
use trtmend_ir::target::Feature;

use super::Subject;
use crate::{PLUGIN_LIBRARY, Plugins};

/// trtexec, or the same tool under TensorRT-RTX's name for it.
pub fn build(Subject { path, options, profile, has_plugins }: &Subject) -> String {
    let target = options.target;
    let mut flags =
        vec![("onnx", text(path)), ("saveEngine", text(&path.with_extension("engine")))];
    if *has_plugins && target.has(Feature::Plugins) {
        let flag =
            if target.has(Feature::DynamicPluginsFlag) { "dynamicPlugins" } else { "plugins" };
        flags.push((
            flag,
            text(options.plugin_library.as_deref().unwrap_or(Path::new(PLUGIN_LIBRARY))),
        ));
    }
    if !profile.max.is_empty() {
        let bounds =
            [("minShapes", &profile.min), ("optShapes", &profile.max), ("maxShapes", &profile.max)];
        flags.extend(bounds.map(|(flag, shapes)| (flag, shapes.to_string())));
    }
    line(if target.is_rtx() { "tensorrt_rtx" } else { "trtexec" }, flags)
}

pub fn fix(Subject { path, options, .. }: &Subject) -> String {
    let mut flags = vec![("target", options.target.to_string())];
    if options.plugins != Plugins::default() {
        flags.extend(
            options.plugins.to_possible_value().map(|it| ("plugins", it.get_name().to_owned())),
        );
    }
    for (flag, shapes) in [("min-shapes", &options.min_shapes), ("max-shapes", &options.max_shapes)]
    {
        flags.extend((!shapes.is_empty()).then(|| (flag, shapes.to_string())));
    }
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
