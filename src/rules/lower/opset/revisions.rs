//! The revisions of ONNX after which an unchanged node is invalid or means something else.

use trtmend_ir::builder::Expr;
use trtmend_ir::graph::{Attribute, Node};
use trtmend_ir::infer::{InferredNode, REDUCTIONS, axis_from_front};
use trtmend_operators::grid_sampler::RENAMING_OPSET;

use super::{Step, no_newer_form, resize};
use crate::engine::{Context, Outcome, Patch};

pub struct Revision {
    pub opset: i64,
    pub ops: &'static [&'static str],
    pub affects: fn(&InferredNode) -> bool,
    pub adapt: fn(&Step) -> Outcome,
}

const fn revision(
    opset: i64,
    ops: &'static [&'static str],
    affects: fn(&InferredNode) -> bool,
    adapt: fn(&Step) -> Outcome,
) -> Revision {
    Revision { opset, ops, affects, adapt }
}

/// Oldest first.
pub static REVISIONS: &[Revision] = &[
    revision(
        9,
        &["BatchNormalization"],
        |it| it.attribute("spatial").is_some(),
        spatial_batch_norm,
    ),
    revision(9, &["Scan"], always, refuse),
    revision(9, &["Upsample"], always, resize::upsample),
    revision(10, &["Upsample"], always, resize::upsample),
    revision(10, &["ImageScaler", "ParametricSoftplus", "ScaledTanh"], always, refuse),
    revision(10, &["Dropout"], |it| it.output(1).is_some(), unused_outputs),
    revision(10, &["Slice"], always, |it| it.lists_to_inputs(&["starts", "ends", "axes"])),
    revision(10, &["TopK"], always, top_k),
    revision(11, &["Clip"], |it| !it.attributes.is_empty(), clip),
    revision(11, &["Pad"], always, pad),
    revision(11, &["Resize"], always, resize::coordinates),
    revision(11, &["Scatter"], always, |it| it.edit(|node| node.op = "ScatterElements".to_owned())),
    revision(12, &["Dropout"], |it| it.attribute("ratio").is_some(), |it| it.without("ratio")),
    revision(13, &["Squeeze", "Unsqueeze", "ReduceSum"], has_axes, |it| {
        it.lists_to_inputs(&["axes"])
    }),
    revision(
        13,
        &["Split"],
        |it| it.attribute("split").is_some(),
        |it| it.lists_to_inputs(&["split"]),
    ),
    revision(13, &["Softmax", "LogSoftmax", "Hardmax"], |it| it.int("axis") != Some(-1), softmax),
    revision(
        13,
        &["Resize"],
        |it| it.input(2).and(it.input(3)).is_some(),
        resize::omit_empty_scales,
    ),
    revision(14, &["BatchNormalization"], |it| it.outputs.len() > 1, batch_norm_outputs),
    revision(16, &["RoiAlign"], always, |it| {
        it.with("coordinate_transformation_mode", "output_half_pixel")
    }),
    revision(18, REDUCTIONS, has_axes, |it| it.lists_to_inputs(&["axes"])),
    revision(18, &["Split"], |it| it.input(1).is_none(), even_split),
    revision(20, &["DFT"], always, dft),
    revision(
        RENAMING_OPSET,
        &["GridSample"],
        |it| it.text("mode").is_some_and(|it| it.starts_with("bi")),
        grid_sample,
    ),
    revision(21, &["GroupNormalization"], always, refuse),
    revision(29, &["HammingWindow"], always, refuse),
];

impl Step<'_> {
    pub fn edit(&self, edit: impl FnOnce(&mut Node)) -> Outcome {
        let outputs = self.cx.b.edited(|node| {
            node.opset = self.opset;
            edit(node);
        });
        Ok(Patch::of_values(outputs, self.what()))
    }

    pub fn what(&self) -> String {
        format!("was rewritten for opset {}", self.opset)
    }

    fn with(&self, name: &str, text: &str) -> Outcome {
        self.edit(|node| node.set_attribute(name, text))
    }

    fn without(&self, name: &str) -> Outcome {
        self.edit(|node| node.remove_attribute(name))
    }

    /// Removes each named attribute, and appends its replacement to the inputs.
    fn to_inputs<'b>(
        &self,
        moved: impl IntoIterator<Item = (&'b str, Option<Expr<'b>>)>,
    ) -> Outcome {
        self.edit(|node| {
            for (name, input) in moved {
                node.remove_attribute(name);
                node.inputs.push(input.map(|input| input.id));
            }
            while node.inputs.pop_if(|input| input.is_none()).is_some() {}
        })
    }

    fn lists_to_inputs(&self, names: &[&str]) -> Outcome {
        let list =
            |name| self.cx.ints(name).filter(|it| !it.is_empty()).map(|it| self.cx.b.ints(it));
        self.to_inputs(names.iter().map(|&name| (name, list(name))))
    }

    /// A float attribute as a scalar of the data's type.
    fn like_data(&self, name: &str) -> Option<Expr<'_>> {
        Some(self.cx.b.scalar(self.cx.float(name)?).cast_like(self.cx.b.input(0)?))
    }
}

fn always(_: &InferredNode) -> bool {
    true
}

fn has_axes(node: &InferredNode) -> bool {
    node.attribute("axes").is_some()
}

fn refuse(_: &Step) -> Outcome {
    Err(no_newer_form())
}

fn spatial_batch_norm(step: &Step) -> Outcome {
    if step.cx.flag("spatial") { step.without("spatial") } else { refuse(step) }
}

/// Naming the statistics is what made an older BatchNormalization train.
fn batch_norm_outputs(step: &Step) -> Outcome {
    if step.cx.defined().count() > 1 { refuse(step) } else { unused_outputs(step) }
}

fn unused_outputs(step: &Step) -> Outcome {
    if step.cx.outputs[1..].iter().flatten().any(|&output| step.cx.uses.count(output) > 0) {
        return refuse(step);
    }
    let mut patch = step.edit(|node| node.outputs.truncate(1))?;
    patch.outputs.resize(step.cx.outputs.len(), None);
    Ok(patch)
}

fn top_k(step: &Step) -> Outcome {
    step.to_inputs([("k", step.cx.int("k").map(|k| step.cx.b.ints(&[k])))])
}

fn clip(step: &Step) -> Outcome {
    step.to_inputs(["min", "max"].map(|name| (name, step.like_data(name))))
}

fn pad(step: &Step) -> Outcome {
    let pads = step.cx.ints("pads").map(|pads| step.cx.b.ints(pads));
    step.to_inputs([("pads", pads), ("value", step.like_data("value"))])
}

/// Before opset 13 these work on all axes from `axis` on, as if they were one.
fn softmax(step: &Step) -> Outcome {
    let Context { node, b, .. } = *step.cx;
    let (input, axis) = (b.input(0).ok_or_else(no_newer_form)?, node.int("axis").unwrap_or(1));
    if node.rank(0).is_some_and(|rank| axis_from_front(axis, rank).is_some_and(|it| it + 1 == rank))
    {
        return step.edit(|node| node.set_attribute("axis", -1));
    }
    let rows = b.op(&node.op, &[input.flatten(axis)], [Attribute::new("axis", -1)]);
    Ok(Patch::new([rows.reshape(input.shape())], step.what()))
}

fn even_split(step: &Step) -> Outcome {
    step.edit(|node| node.set_attribute("num_outputs", node.outputs.len() as i64))
}

fn dft(step: &Step) -> Outcome {
    let axis = step.cx.b.scalar(step.cx.int("axis").unwrap_or(1));
    step.edit(|node| {
        node.remove_attribute("axis");
        node.inputs = vec![node.input(0), node.input(1), Some(axis.id)];
    })
}

fn grid_sample(step: &Step) -> Outcome {
    step.with("mode", step.cx.text("mode").unwrap_or_default().trim_start_matches("bi"))
}
