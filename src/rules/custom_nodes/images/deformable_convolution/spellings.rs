//! Where each library's node keeps the arguments.

use trtmend_ir::builder::{Builder, Expr};
use trtmend_ir::infer::InferredNode;

use super::Convolution;
use crate::engine::{NoPatch, declined};
use crate::rules::custom_nodes::images::arguments::{integer, is_size, pair, sizes, unreadable};

pub fn standard<'b>(node: &InferredNode, b: &'b Builder) -> Result<Convolution<'b>, NoPatch> {
    let is_given = |name| node.attribute(name).is_some();
    let pair_or_1 = |name| if is_given(name) { pair(node, name) } else { Ok([1; 2]) };
    let integer_or_1 = |name| if is_given(name) { integer(node, name) } else { Ok(1) };
    Ok(Convolution {
        input: required(b, 0)?,
        weight: required(b, 1)?,
        offset: required(b, 2)?,
        bias: b.input(3),
        mask: b.input(4),
        strides: pair_or_1("strides")?,
        dilations: pair_or_1("dilations")?,
        pads: match sizes(node, "pads")[..] {
            [top, left, bottom, right] => [[top, left], [bottom, right]],
            _ if is_given("pads") => return Err(unreadable("pads", "four integers")),
            _ => [[0; 2]; 2],
        },
        groups: integer_or_1("group")?,
        offset_groups: integer_or_1("offset_group")?,
    })
}

pub fn torchvision<'b>(node: &InferredNode, b: &'b Builder) -> Result<Convolution<'b>, NoPatch> {
    let constant = |position| node.operand(position)?.int().filter(|&it| is_size(it));
    let constants: Option<Vec<_>> = (5..node.inputs.len()).map(constant).collect();
    let Some(&[sh, sw, ph, pw, dh, dw, groups, offset_groups, use_mask]) = constants.as_deref()
    else {
        return Err(declined(
            "its inputs are not five tensors and nine constant sizes",
            "Export the 14 arguments of `torchvision::deform_conv2d`, in order.",
        ));
    };
    Ok(Convolution {
        input: required(b, 0)?,
        weight: required(b, 1)?,
        offset: required(b, 2)?,
        mask: (use_mask != 0).then(|| required(b, 3)).transpose()?,
        bias: b.input(4),
        strides: [sh, sw],
        dilations: [dh, dw],
        pads: [[ph, pw]; 2],
        groups,
        offset_groups,
    })
}

pub fn mmcv<'b>(node: &InferredNode, b: &'b Builder) -> Result<Convolution<'b>, NoPatch> {
    // NVIDIA's plugin has the second names.
    let [groups, offset_groups] = [["groups", "group"], ["deform_groups", "deformable_group"]]
        .map(|[name, other]| if node.attribute(other).is_some() { other } else { name });
    // The inputs tell whether there is a bias, and the step only divides the work.
    node.ignore(["bias", "im2col_step"]);
    let is_modulated = node.op.contains("Modulated");
    if node.inputs.len() > if is_modulated { 5 } else { 3 } || node.flag("bias") && !is_modulated {
        return Err(declined("it has more than mmcv's inputs", "Export mmcv's own arguments."));
    }
    let padding = match sizes(node, "padding")[..] {
        // mmdeploy repeats each axis's padding.
        [top, bottom, left, right] if (top, left) == (bottom, right) => [top, left],
        _ => pair(node, "padding")?,
    };
    Ok(Convolution {
        input: required(b, 0)?,
        offset: required(b, 1)?,
        mask: is_modulated.then(|| required(b, 2)).transpose()?,
        weight: required(b, if is_modulated { 3 } else { 2 })?,
        bias: b.input(4),
        strides: pair(node, "stride")?,
        dilations: pair(node, "dilation")?,
        pads: [padding; 2],
        groups: integer(node, groups)?,
        offset_groups: integer(node, offset_groups)?,
    })
}

fn required<'b>(b: &'b Builder, position: usize) -> Result<Expr<'b>, NoPatch> {
    b.input(position)
        .ok_or_else(|| declined(format!("it has no input {position}"), "Export all its tensors."))
}
