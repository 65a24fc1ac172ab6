//! Checks on the model as a whole.

use trtmend_ir::graph::{Declaration, Element, Function, Model, Tensor, ValueId};
use trtmend_ir::target::{Feature, MOST_AXES, Target, is_standard_operator};
use trtmend_ops::NAMESPACE;

use super::{Check, Found, Problem};
use crate::driver::Uses;

pub static CHECKS: &[&Check] = &[
    &MISREAD_FUNCTION,
    &MISSING_OPSET,
    &UNUSED_INITIALIZER,
    &UNSUPPORTED_INTERFACE,
    &LIBRARY_TOO_NEW,
];

static UNUSED_INITIALIZER: Check = Check {
    name: "unused-initializer",
    blocks: true,
    doc: "An initializer of a type that TensorRT does not have. Its parser imports even those that nothing reads.",
};

static UNSUPPORTED_INTERFACE: Check = Check {
    name: "unsupported-interface",
    blocks: true,
    doc: "An input or output that no engine can have. `fix` never changes a model's interface.",
};

fn is_foreign(element: Element) -> bool {
    use Element::*;
    matches!(element, Int16 | Uint16 | Uint32 | Uint64 | String | Complex64 | Complex128)
}

/// The inputs and outputs whose types or ranks TensorRT does not have.
pub fn interface(model: &Model) -> Vec<Found> {
    let judge = |value: ValueId| {
        let Declaration { element, shape } = &model.values[value].declared;
        let kind = match (element, shape.as_ref().map(Vec::len)) {
            (Some(element), _) if is_foreign(*element) => format!("type {element}"),
            (_, Some(rank)) if rank > MOST_AXES => format!("{rank} axes"),
            _ => return None,
        };
        let mut found = UNSUPPORTED_INTERFACE.found(Problem::new(
            format!("TensorRT has no input or output of {kind}"),
            "Export it as float32, int32, int64, uint8 or bool, with at most 8 axes.",
        ));
        found.finding.node = Some(model.values[value].name.clone());
        Some(Found { origin: Some(value), ..found })
    };
    model
        .fed_inputs()
        .into_iter()
        .chain(model.graph.outputs.iter().copied())
        .filter_map(judge)
        .collect()
}

fn unused_initializers(model: &Model) -> Vec<Found> {
    let mut foreign: Vec<_> =
        model.graph.initializers.iter().filter(|(_, it)| is_foreign(it.element)).collect();
    if !foreign.is_empty() {
        let uses = Uses::of(&model.graph);
        foreign.retain(|(value, _)| uses.count(*value) == 0);
    }
    let problem = |(value, tensor): &(ValueId, Tensor)| {
        let cause = format!(
            "TensorRT cannot import the {} initializer {}",
            tensor.element, model.values[*value].name
        );
        UNUSED_INITIALIZER.found(Problem::new(cause, "Remove it."))
    };
    foreign.into_iter().map(problem).collect()
}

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
    doc: "The model has plugin nodes, but `libtrtmend_plugins.so` is built for TensorRT 10 and 11, \
unless `TENSORRT_INCLUDE_DIR` names the headers of 8.6.",
};

/// What fixing always repairs, so that it shows only in the file as it came.
pub fn as_read(model: &Model, target: Target) -> Vec<Found> {
    let missing = || Problem::new("the file imports no standard opset", "Add an `opset_import`.");
    let mut found: Vec<_> =
        model.guessed_opset.map(|_| MISSING_OPSET.found(missing())).into_iter().collect();
    found.extend(unused_initializers(model));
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
        format!("the usual plugin library loads in TensorRT 10 and 11, not in {target}"),
        "Pass --plugins never. For TensorRT 8.6, the library can be built with TENSORRT_INCLUDE_DIR.",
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
