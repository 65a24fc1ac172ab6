//! Marks that a faulty export leaves. No rewrite can undo them.

use rustc_hash::FxHashSet;
use trtmend_ir::graph::{Element, Model};
use trtmend_ir::infer::Site;

use super::{Check, Found, Problem, Scope};

pub static PYTHON_OPERATOR: Check = Check {
    name: "python-operator",
    blocks: true,
    doc: "\
A `prim::PythonOp`: an autograd Function that PyTorch could not export. The file does not say what it
computes, and often not even its name.",
};

pub fn python_operator(site: &Site, _: &Scope) -> Option<Problem> {
    let module =
        site.text("module").map_or(String::new(), |module| format!(" from the module `{module}`"));
    (site.op == "PythonOp").then(|| {
        Problem::new(
            format!("it stands for a Python function{module}, whose code is not in the file"),
            "Export with `trtmend.torch.export`, which knows the usual extensions, and mark any other \
             with `trtmend.torch.placeholder`.",
        )
    })
}

pub static CONSTANT_OUTPUT: Check = Check {
    name: "constant-output",
    blocks: false,
    doc: "\
An output that depends on no input. When PyTorch traces a call into a compiled extension, it stores
the result as a constant, without a warning. The model then builds, and always gives that answer.",
};

pub fn constant_outputs(model: &Model) -> Vec<Found> {
    let mut varying: FxHashSet<_> = model.fed_inputs().into_iter().collect();
    for node in &model.graph.nodes {
        let mut varies = node.op.starts_with("Random");
        node.for_each_read(|value| varies |= varying.contains(&value));
        varying.extend(node.defined().filter(|_| varies));
    }
    let warn = |output| {
        let mut found = CONSTANT_OUTPUT.found(Problem::new(
            "this output depends on no input, as when an extension's result is traced into a constant",
            "Unless it is meant to be constant, export with `trtmend.torch.export`, and mark the \
             extension's function with `trtmend.torch.placeholder`.",
        ));
        found.finding.node = Some(model.values[output].name.clone());
        Found { origin: Some(output), ..found }
    };
    model
        .graph
        .outputs
        .iter()
        .copied()
        .filter(|output| !varying.contains(output))
        .map(warn)
        .collect()
}

pub static FLOAT64: Check = Check {
    name: "float64",
    blocks: false,
    doc: "TensorRT has no float64, and silently computes in float32. The warning names the first such node.",
};

pub fn float64(scope: &Scope) -> Option<Found> {
    let is_double = |value| scope.facts.get(value).element == Some(Element::Double);
    let mut nodes = scope.model.nodes().into_iter();
    let first = nodes.find(|node| {
        node.op != "Constant"
            && node.defined().chain(node.inputs.iter().flatten().copied()).any(is_double)
    })?;
    let problem = Problem::new(
        "it uses float64, which TensorRT computes as float32, here and in every later node",
        "Check that 7 digits are enough. The engine's float64 inputs and outputs will be float32 too.",
    );
    Some(FLOAT64.at(first, &scope.model.values, problem))
}
