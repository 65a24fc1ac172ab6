use trtmend_ir::builder::Expr;
use trtmend_ir::graph::Attribute;
use trtmend_ir::infer::FAR;

use super::{reshaped, spelling};
use crate::engine::NoPatch::NotMine;
use crate::engine::{
    Context, Evidence, Example, Harm, Outcome, Patch, Releases, Restriction, mine_if,
};

spelling! {
    RULE, "transposed-convolution", ChangesRounding, apply,
    "The builder has no kernel for this ConvTranspose, as for any with both strides and dilations.",
    "It becomes a Conv with the flipped kernels, over the input with zeros between its elements. A node
with `auto_pad` or `output_shape` is left alone.",
    repairs: [STRIDED_AND_DILATED]
}

const STRIDED_AND_DILATED: Restriction = Restriction {
    name: "strided-and-dilated",
    ops: &["ConvTranspose"],
    applies: |cx| {
        ["strides", "dilations"]
            .iter()
            .all(|name| cx.ints(name).is_some_and(|all| all.iter().any(|&it| it > 1)))
    },
    harm: Harm::Rejected {
        cause: "TensorRT has no ConvTranspose with both strides and dilations",
        remedy: "Use one of the two, or upsample and then convolve.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (float[1, 1, 2, 2] x) => (float[1, 1, 5, 5] y)
<float[1, 1, 2, 2] w = {1, 2, 3, 4}> {
    y = ConvTranspose <strides = [2, 2], dilations = [2, 2]> (x, w)
}",
    },
};

fn apply(cx: &Context) -> Outcome {
    mine_if(cx.standard_op() == "ConvTranspose" && cx.attribute("output_shape").is_none())?;
    mine_if(cx.text("auto_pad").is_none_or(|it| matches!(it, "NOTSET" | "VALID")))?;
    let (b, [input, weight]) = (cx.b, cx.leading()?);
    let dims = weight.fact().dims().filter(|it| it.len() > 2 && Some(it.len()) == cx.rank(0));
    let (dims, groups) = (dims.ok_or(NotMine)?, cx.count("group").unwrap_or(1));
    let (rank, taps) = (dims.len(), &dims[2..]);
    let list = |name, count: usize, default| match cx.ints(name) {
        None => Ok(vec![default; count * taps.len()]),
        Some(given) => mine_if(given.len() == count * taps.len()).map(|()| given.to_vec()),
    };
    let (strides, dilations) = (list("strides", 1, 1)?, list("dilations", 1, 1)?);
    let (pads, extra) = (list("pads", 2, 0)?, list("output_padding", 1, 0)?);

    // Less than no padding is cut from the result instead.
    let (mut before, mut after) = (Vec::new(), Vec::new());
    for axis in 0..taps.len() {
        let reach = (taps[axis] - 1) * dilations[axis];
        before.push(reach - pads[axis]);
        after.push(reach - pads[taps.len() + axis] + extra[axis] - (strides[axis] - 1));
    }
    let padding: Vec<_> = before.iter().chain(&after).map(|&it| it.max(0)).collect();
    let attributes = [
        Attribute::new("dilations", &dilations[..]),
        Attribute::new("group", groups),
        Attribute::new("kernel_shape", taps),
        Attribute::new("pads", &padding[..]),
    ];
    let spaced = (2..).zip(&strides).fold(input, |x, (axis, &it)| with_gaps(x, (axis, rank), it));
    let operands: Vec<_> =
        [spaced, flipped(weight, &dims, groups)].into_iter().chain(b.input(2)).collect();
    let mut output = b.op("Conv", &operands, attributes);
    for (axis, (&before, &after)) in (2..).zip(before.iter().zip(&after)) {
        if before.min(after) < 0 {
            output = output.part(axis, (-before).max(0), if after < 0 { after } else { FAR });
        }
    }
    Ok(Patch::new([output], "became a Conv"))
}

/// With `stride - 1` zeros after each element along `axis`.
fn with_gaps(x: Expr, (axis, rank): (usize, usize), stride: i64) -> Expr {
    if stride == 1 {
        return x;
    }
    let (b, mut lengths) = (x.builder, x.lengths(rank));
    lengths[axis] = lengths[axis] * stride;
    let gaps = [b.ints(&[0]), b.ints(&[stride - 1])];
    reshaped(x.unsqueeze(&[axis as i64 + 1]).padded((axis + 1, rank + 1), gaps, 0.0), &lengths)
}

/// From (inputs, outputs of a group, taps...) to (outputs, inputs of a group, taps backwards...).
fn flipped<'b>(weight: Expr<'b>, dims: &[i64], groups: i64) -> Expr<'b> {
    let (b, inputs, outputs) = (weight.builder, dims[0] / groups, dims[1]);
    let grouped = weight.reshape(b.ints(&[groups, inputs, outputs, dims[2..].iter().product()]));
    let turned = grouped.reversed(3).transpose(&[0, 2, 1, 3]);
    turned.reshape(b.ints(&[&[groups * outputs, inputs], &dims[2..]].concat()))
}
