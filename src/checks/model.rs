//! Checks on the model as a whole.

use trtmend_ops::NAMESPACE;

use super::{Check, Found, Problem};
use crate::Target;
use crate::graph::{Function, Model};
use crate::target::{Feature, is_standard_operator};

pub static CHECKS: &[&Check] = &[&MISREAD_FUNCTION, &MISSING_OPSET, &LIBRARY_TOO_NEW];

static MISREAD_FUNCTION: Check = Check {
    name: "misread-function",
    blocks: true,
    doc: "\
A call of a model-local function that the target cannot import. TensorRT finds functions by name
alone, and lets a standard operator win.",
};

static MISSING_OPSET: Check = Check {
    name: "missing-opset",
    blocks: true,
    doc: "The file does not say which version of the standard operators it uses.",
};

static LIBRARY_TOO_NEW: Check = Check {
    name: "library-too-new",
    blocks: false,
    doc: "The model has plugin nodes, but `libtrtmend_plugins.so` is built for TensorRT 10 and 11.",
};

/// What fixing always repairs, so that it shows only in the file as it came.
pub fn as_read(model: &Model, target: Target) -> Vec<Found> {
    let missing = || Problem::new("the file imports no standard opset", "Add an `opset_import`.");
    let mut found: Vec<_> =
        model.guessed_opset.map(|_| MISSING_OPSET.found(missing())).into_iter().collect();
    for function in model.functions.iter().filter(|function| function.domain != NAMESPACE) {
        let call = || model.nodes().into_iter().find(|node| function.is_called_by(node));
        if let Some(cause) = misreading(function, model, target)
            && let Some(call) = call()
        {
            found.push(MISREAD_FUNCTION.at(
                call,
                &model.values,
                Problem::new(cause, "Inline the function."),
            ));
        }
    }
    found
}

pub fn as_fixed(model: &Model, target: Target) -> Vec<Found> {
    if target.has(Feature::OurLibrary)
        || !target.has(Feature::Plugins)
        || !model.calls_our_operators()
    {
        return Vec::new();
    }
    vec![LIBRARY_TOO_NEW.found(Problem::new(
        format!("the plugin library loads in TensorRT 10 and 11, not in {target}"),
        "Pass --plugins never, or build with TensorRT 10 or 11.",
    ))]
}

fn misreading(function: &Function, model: &Model, target: Target) -> Option<String> {
    let name = &function.name;

    if !target.has(Feature::Functions) {
        Some(format!("{target} does not import functions"))
    } else if is_standard_operator(name) {
        Some(format!("TensorRT would build the standard {name} instead of this function"))
    } else {
        let is_shared =
            model.functions.iter().any(|other| other.name == *name && !other.is(function));
        is_shared.then(|| format!("TensorRT cannot tell apart the functions named {name}"))
    }
}
