use trtmend_ir::infer::{FAR, axes_from_front};
use trtmend_ir::target::Feature;

use super::repairs;
use crate::engine::{
    About, Context, Evidence, Example, Grade, Harm, Outcome, Patch, Releases, Restriction,
    malformed,
};

repairs! {
    About {
        name: "cropping-pads",
        grade: Grade::Exact,
        why: "The target's parser does not crop by these pads.",
        doc: "\
A Pad's negative pads become a Slice before it. A ConvTranspose gives its whole result, which is then
cropped or padded.",
    },
    NEGATIVE_PADS => crop_first,
    UNEQUAL_VOLUME_PADS => crop_afterwards,
}

const NEGATIVE_PADS: Restriction = Restriction {
    name: "negative-pads",
    ops: &["Pad"],
    applies: |cx| cx.list("pads", 1).known().is_some_and(|pads| pads.iter().any(|&it| it < 0)),
    harm: Harm::Rejected { cause: "it has a negative pad", remedy: "Crop with Slice instead." },
    releases: Releases::Without(Feature::NegativePads),
    evidence: Evidence::Read("the parsers of TensorRT 8.2 to 10.3"),
    example: Example {
        opset: 17,
        graph: r"
g (float[4] x) => (float[5] y)
<int64[2] pads = {-1, 2}> {
    y = Pad(x, pads)
}",
    },
};

const UNEQUAL_VOLUME_PADS: Restriction = Restriction {
    name: "transposed-3d-convolution-pads",
    ops: &["ConvTranspose"],
    applies: |cx| {
        let is_unequal = |[before, after]: &[i64; 2]| *before != (*after).max(0);
        volume_crops(cx).is_some_and(|crops| crops.iter().any(is_unequal))
    },
    harm: Harm::Rejected {
        cause: "it is 3-D, and its pads less its `output_padding` differ between the ends of an axis",
        remedy: "Use an even kernel and no `output_padding`.",
    },
    releases: Releases::Without(Feature::UnequalVolumePads),
    evidence: Evidence::Read("the parsers of TensorRT 7.2 to 8.2"),
    example: Example {
        opset: 17,
        graph: r"
g (float[1, 1, 2, 2, 2] x, float[1, 1, 3, 3, 3] kernel) => (float[1, 1, 4, 4, 4] y) {
    y = ConvTranspose <strides = [2, 2, 2], pads = [1, 1, 1, 1, 1, 1],
                       output_padding = [1, 1, 1]> (x, kernel)
}",
    },
};

fn crop_first(cx: &Context) -> Outcome {
    let ((input, rank), b) = (cx.ranked()?, cx.b);
    let pads = cx.list("pads", 1).known().unwrap_or_default();
    let axes = cx.list("axes", 3).or(0..rank as i64).and_then(|it| axes_from_front(&it, rank));
    let axes = axes.filter(|axes| 2 * axes.len() == pads.len());
    let axes = axes.ok_or_else(|| malformed("its pads do not fit constant axes of its input"))?;
    let ends = pads.iter().zip(&pads[axes.len()..]);
    let cropped = axes.into_iter().zip(ends).fold(input, |x, (axis, (&before, &after))| {
        let (start, end) = (before.min(0).saturating_neg(), if after < 0 { after } else { FAR });
        if before < 0 || after < 0 { x.part(axis as i64, start, end) } else { x }
    });
    let left: Vec<_> = pads.iter().map(|&it| it.max(0)).collect();
    if left.iter().all(|&it| it == 0) {
        cx.ignore(["mode", "value"]);
        return Ok(Patch::new([cropped], "became a Slice"));
    }
    let stored = cx.input(1).map(|_| b.ints(&left).id);
    let padded = b.redone(cropped, |node| match stored {
        Some(_) => node.inputs[1] = stored,
        None => node.set_attribute("pads", &left[..]),
    });
    Ok(Patch::new([padded], "now follows a Slice that crops"))
}

/// How much a 3-D ConvTranspose with explicit pads takes from both ends of each axis.
fn volume_crops(cx: &Context) -> Option<[[i64; 2]; 3]> {
    let is_explicit = cx.text("auto_pad").is_none_or(|it| it == "NOTSET");
    let pads = cx.ints("pads").filter(|_| is_explicit && cx.attribute("output_shape").is_none())?;
    let pads: [i64; 6] = pads.try_into().ok()?;
    let added: [i64; 3] = cx.ints("output_padding").unwrap_or(&[0; 3]).try_into().ok()?;
    Some([0, 1, 2].map(|axis| [pads[axis], pads[3 + axis].saturating_sub(added[axis])]))
}

fn crop_afterwards(cx: &Context) -> Outcome {
    let (b, crops) = (cx.b, volume_crops(cx).unwrap_or_default());
    let whole = b.redone(cx.required(0)?, |node| {
        node.remove_attribute("pads");
        node.remove_attribute("output_padding");
        node.inputs.truncate(2);
    });
    let cropped = (2..).zip(crops).fold(whole, |x, (axis, crop)| {
        x.padded((axis, 5), crop.map(|it| b.ints(&[it.saturating_neg()])), 0.0)
    });
    let bias = b.input(2).map(|bias| bias.spread(1, 5));
    Ok(Patch::new([cropped.plus(bias)], "is now cropped afterwards"))
}
