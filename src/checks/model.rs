//! Checks on the model as a whole.

use rustc_hash::FxHashMap;
use trtmend_ir::graph::{Declaration, Element, Function, Model, Tensor, ValueId};
use trtmend_ir::target::{Feature, MOST_AXES, Target, is_standard_operator};
use trtmend_operators::NAMESPACE;

use crate::engine::{Check, Finding, Judge, Library, Uses, misleading_axis_names, provider};
use crate::options::Options;

pub static UNUSED_INITIALIZER: Check = Check {
    name: "unused-initializer",
    blocks: true,
    doc: "An initializer of a type that TensorRT does not have. Its parser imports even those that nothing reads.",
    judge: Judge::AsRead(unused_initializers),
};

pub static UNSUPPORTED_INTERFACE: Check = Check {
    name: "unsupported-interface",
    blocks: true,
    doc: "An input or output that no engine can have. `fix` never changes their types or shapes.",
    judge: Judge::Lasting(interface),
};

pub static SHARED_AXIS_NAME: Check = Check {
    name: "shared-axis-name",
    blocks: true,
    doc: "Axes of the inputs have one name but not one length. TensorRT then refuses the profile, or the input.",
    judge: Judge::AsRead(shared_axis_names),
};

fn shared_axis_names(model: &Model, options: &Options) -> Vec<Finding> {
    let finding = |name| {
        let cause = format!("TensorRT holds all axes named {name:?} to one length");
        Finding::new(cause, "Give each axis a name of its own.").rejection()
    };
    misleading_axis_names(model, options).into_iter().map(finding).collect()
}

fn is_foreign(element: Element) -> bool {
    use Element::*;
    matches!(element, Int16 | Uint16 | Uint32 | Uint64 | String | Complex64 | Complex128)
}

/// The inputs and outputs whose types or ranks TensorRT does not have.
fn interface(model: &Model, _: &Options) -> Vec<Finding> {
    let judge = |value: ValueId| {
        let Declaration { element, shape } = &model.values[value].declared;
        let kind = match (element, shape.as_ref().map(Vec::len)) {
            (Some(element), _) if is_foreign(*element) => format!("type {element}"),
            (_, Some(rank)) if rank > MOST_AXES => format!("{rank} axes"),
            _ => return None,
        };
        let finding = Finding::new(
            format!("TensorRT has no input or output of {kind}"),
            "Export it as float32, int32, int64, uint8 or bool, with at most 8 axes.",
        );
        Some(finding.rejection().at_tensor(value, &model.values))
    };
    model
        .fed_inputs()
        .into_iter()
        .chain(model.graph.outputs.iter().copied())
        .filter_map(judge)
        .collect()
}

fn unused_initializers(model: &Model, _: &Options) -> Vec<Finding> {
    let mut foreign: Vec<_> =
        model.graph.initializers.iter().filter(|(_, it)| is_foreign(it.element)).collect();
    if !foreign.is_empty() {
        let uses = Uses::of([&model.graph]);
        foreign.retain(|(value, _)| uses.count(*value) == 0);
    }
    let problem = |(value, tensor): &(ValueId, Tensor)| {
        let cause = format!(
            "TensorRT cannot import the {} initializer {}",
            tensor.element, model.values[*value].name
        );
        Finding::new(cause, "Remove it.")
    };
    foreign.into_iter().map(problem).collect()
}

pub static MISREAD_FUNCTION: Check = Check {
    name: "misread-function",
    blocks: true,
    doc: "\
A call of a model-local function that the target cannot import. TensorRT finds functions by name
alone, and lets a standard operator win.",
    judge: Judge::AsRead(misread_functions),
};

pub static LIBRARY_TOO_NEW: Check = Check {
    name: "library-too-new",
    blocks: false,
    doc: "The model has plugin nodes, but `libtrtmend_plugins.so` is built for TensorRT 10 and 11, \
unless `TENSORRT_INCLUDE_DIR` names the headers of 8.5 or 8.6.",
    judge: Judge::AsWritten(library_too_new),
};

fn misread_functions(model: &Model, options: &Options) -> Vec<Finding> {
    let library = Library::new(&model.functions);
    let mut first_calls = FxHashMap::default();
    for node in model.nodes() {
        if let Some(function) = library.called_by(node) {
            first_calls.entry(function.key()).or_insert(node);
        }
    }
    let judge = |function: &Function| {
        let cause = misreading(&function.name, &library, options.target)?;
        let call = first_calls.get(&function.key())?;
        Some(Finding::new(cause, "Inline the function.").at(call, &model.values))
    };
    model
        .functions
        .iter()
        .filter(|it| !options.catalog.has_domain(&it.domain))
        .filter_map(judge)
        .collect()
}

fn library_too_new(model: &Model, &Options { target, .. }: &Options) -> Vec<Finding> {
    if target.has(Feature::OurLibrary)
        || !target.has(Feature::Plugins)
        || !model.uses_domain(NAMESPACE)
    {
        return Vec::new();
    }
    vec![Finding::new(
        format!("the usual plugin library loads in TensorRT 10 and 11, not in {target}"),
        "Pass --plugins never. For TensorRT 8.5 and 8.6, the library can be built with TENSORRT_INCLUDE_DIR.",
    )]
}

fn misreading(name: &str, library: &Library, target: Target) -> Option<String> {
    if !target.has(Feature::Functions) {
        Some(format!("{target} does not import functions"))
    } else if is_standard_operator(name) {
        Some(format!("TensorRT would build the standard {name} instead of this function"))
    } else {
        library
            .is_shared(name)
            .then(|| format!("TensorRT cannot tell apart the functions named {name}"))
    }
}

pub static UNKNOWN_TO_PROVIDER: Check = Check {
    name: "unknown-to-provider",
    blocks: true,
    doc: "With `--plugins onnxruntime`, a plugin node outside the domain `trt.plugins`. ONNX Runtime would not hand it to TensorRT as a plugin.",
    judge: Judge::AsRead(|model, options| {
        let cause = format!("ONNX Runtime knows plugins only in the domain {}", provider::DOMAIN);
        let found = !provider::misplaced(model, options).is_empty();
        found.then(|| Finding::new(cause, "Move it there.")).into_iter().collect()
    }),
};

pub static NOT_FOR_TENSORRT: Check = Check {
    name: "scn-file",
    blocks: true,
    doc: "A `.scn.onnx` file of NVIDIA's Lidar_AI_Solution, which is not valid ONNX. `fix` converts it.",
    judge: Judge::AsRead(|model, _| {
        let cause = "the file is meant for NVIDIA's libspconv, and not for TensorRT";
        let found = crate::rules::scn::is_scn(model);
        found.then(|| Finding::new(cause, "Convert it with `trtmend fix`.")).into_iter().collect()
    }),
};
