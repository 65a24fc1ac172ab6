//! Marks that a faulty export leaves. No rewrite can undo them.

use rustc_hash::FxHashSet;
use trtmend_ir::graph::{Model, ValueId};

use crate::engine::{Check, Context, Finding, Judge};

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

pub static CONSTANT_MODEL: Check = Check {
    name: "constant-model",
    blocks: true,
    doc: "\
The model has inputs, but no output depends on any of them. When PyTorch traces a call into a compiled
extension, it stores the result as a constant, without a warning. The model then builds, and always
gives that answer.",
    judge: Judge::Lasting(|model, _| {
        let constant = constant_outputs(model);
        let cause = "no output depends on an input, as when an extension's result is traced into a constant";
        let first = constant.first().filter(|_| ignores_its_inputs(model, &constant));
        first.map(|&it| Finding::new(cause, MARK_THE_EXTENSION).at_tensor(it, &model.values)).into_iter().collect()
    }),
};

pub static CONSTANT_OUTPUT: Check = Check {
    name: "constant-output",
    blocks: false,
    doc: "\
An output that depends on no input, in a model that `constant-model` does not block. It may be meant
as a constant, such as a detector's anchors, or have the same cause.",
    judge: Judge::Lasting(|model, _| {
        let constant = constant_outputs(model);
        let cause = "this output depends on no input, as when an extension's result is traced into a constant";
        let warn = |&it| Finding::new(cause, MARK_THE_EXTENSION).at_tensor(it, &model.values);
        if ignores_its_inputs(model, &constant) {
            Vec::new()
        } else {
            constant.iter().map(warn).collect()
        }
    }),
};

const MARK_THE_EXTENSION: &str = "Unless it is meant to be constant, export with `trtmend.torch.export`, \
    and mark the extension's function with `trtmend.torch.placeholder`.";

fn ignores_its_inputs(model: &Model, constant: &[ValueId]) -> bool {
    constant.len() == model.graph.outputs.len() && !model.fed_inputs().is_empty()
}

fn constant_outputs(model: &Model) -> Vec<ValueId> {
    let mut varying: FxHashSet<_> = model.fed_inputs().into_iter().collect();
    for node in &model.graph.nodes {
        let mut varies = node.op.starts_with("Random");
        node.for_each_read(|value| varies |= varying.contains(&value));
        varying.extend(node.defined().filter(|_| varies));
    }
    model.graph.outputs.iter().copied().filter(|output| !varying.contains(output)).collect()
}
