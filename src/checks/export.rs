//! Marks that a faulty export leaves. No rewrite can undo them.

use rustc_hash::FxHashSet;
use trtmend_ir::graph::Model;

use crate::engine::{Check, Context, Finding, Judge};
use crate::options::Options;

pub static PYTHON_OPERATOR: Check = Check {
    name: "python-operator",
    blocks: true,
    doc: "\
A `prim::PythonOp`: an autograd Function that PyTorch could not export. The file does not say what it
computes, and often not even its name.",
    judge: Judge::Node(python_operator),
};

fn python_operator(cx: &Context) -> Option<Finding> {
    let module =
        cx.text("module").map_or(String::new(), |module| format!(" from the module `{module}`"));
    (cx.op == "PythonOp").then(|| {
        Finding::new(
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
    judge: Judge::Lasting(constant_outputs),
};

fn constant_outputs(model: &Model, _: &Options) -> Vec<Finding> {
    let mut varying: FxHashSet<_> = model.fed_inputs().into_iter().collect();
    for node in &model.graph.nodes {
        let mut varies = node.op.starts_with("Random");
        node.for_each_read(|value| varies |= varying.contains(&value));
        varying.extend(node.defined().filter(|_| varies));
    }
    let warn = |output| {
        let finding = Finding::new(
            "this output depends on no input, as when an extension's result is traced into a constant",
            "Unless it is meant to be constant, export with `trtmend.torch.export`, and mark the \
             extension's function with `trtmend.torch.placeholder`.",
        );
        finding.at_tensor(output, &model.values)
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
