//! Operators between images and their patches or coordinates.

use trtmend_ir::builder::Expr;

use super::window::Window;
use crate::engine::{
    Context, Evidence, Example, Harm, NoPatch, Outcome, Releases, Restriction, malformed, rank_of,
};
use crate::rules::formulas::formulas;

formulas! {
    name: "image-geometry",
    grade: ChangesRounding,
    why: "TensorRT has no layer for this.",
    doc: "Sizes may be dynamic.",
    also: [DYNAMIC_KERNELS, IGNORED_MODE, FOUR_SPATIAL_AXES],
    "AffineGrid" => affine_grid, "products of `theta` with the normalized coordinates";
    "Col2Im" => col2im, "for each axis, a sum over the patches that cover a pixel";
    "Conv" => convolution, "a MatMul with the patches, if the kernels' shape is dynamic";
    "SpaceToDepth" => space_to_depth, "a Transpose, in the mode `CRD`";
}

const DYNAMIC_KERNELS: Restriction = Restriction {
    name: "dynamic-kernels",
    ops: &["Conv"],
    applies: |cx| {
        cx.shape(1).is_some_and(|shape| {
            shape.iter().step_by(2).chain(shape.iter().skip(3)).any(|it| it.known().is_none())
        })
    },
    harm: Harm::Rejected {
        cause: "TensorRT needs a static number and size of kernels",
        remedy: "Use MatMul, or pad the kernels to a fixed number.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (float[1, 1, 2, 2] x, float[N, 1, 1, 1] w) => (float[1, N, 2, 2] y) {
    y = Conv(x, w)
}",
    },
};

const FOUR_SPATIAL_AXES: Restriction = Restriction {
    name: "four-spatial-axes",
    ops: &["Conv"],
    applies: |cx| cx.rank(0) > Some(5),
    harm: Harm::Rejected {
        cause: "TensorRT convolves at most three axes",
        remedy: "Sum several 3-D convolutions instead.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (float[1, 1, 2, 1, 1, 1] x) => (float[1, 1, 1, 1, 1, 1] y)
<float[1, 1, 2, 1, 1, 1] w = {1, 2}> {
    y = Conv(x, w)
}",
    },
};

const IGNORED_MODE: Restriction = Restriction {
    name: "space-to-depth-mode",
    ops: &["SpaceToDepth"],
    applies: |cx| cx.text("mode") == Some("CRD"),
    harm: Harm::Wrong {
        cause: "TensorRT ignores its `mode`",
        remedy: "Export it as Reshape and Transpose.",
    },
    releases: Releases::All,
    evidence: Evidence::Read("the parser of TensorRT 10.1"),
    example: Example {
        opset: 29,
        graph: r#"
g (float[1, 2, 2, 2] x) => (float[1, 8, 1, 1] y) {
    y = SpaceToDepth <blocksize = 2, mode = "CRD"> (x)
}"#,
    },
};

/// The elements of a vector of static length, each as a vector.
fn entries(vector: Expr) -> Result<Vec<Expr>, NoPatch> {
    let count = vector.length(0).fact().int().filter(|count| (1..=8).contains(count));
    let count = count.ok_or_else(|| malformed("its sizes are not a vector of static length"))?;
    Ok((0..count as usize).map(|position| vector.element(position)).collect())
}

fn affine_grid(cx: &Context) -> Outcome {
    let ([theta, size], b) = (cx.leading()?, cx.b);
    let lengths = entries(size)?.into_iter().skip(2).collect::<Vec<_>>();
    let axes = lengths.len();
    let column = |position: usize| {
        theta
            .widened()
            .gather(2, b.scalar(position as i64))
            .unsqueeze(&(1..=axes as i64).collect::<Vec<_>>())
    };
    let grid = lengths.iter().enumerate().fold(column(axes), |grid, (axis, &length)| {
        let span = if cx.flag("align_corners") { (length - 1).max(1) } else { length };
        let coordinates =
            (length.range() * 2 - (length - 1)).cast_like(grid) / span.cast_like(grid);
        grid + column(axes - 1 - axis) * coordinates.spread(axis, axes + 1)
    });
    cx.gives([grid.cast_like(theta)])
}

fn col2im(cx: &Context) -> Outcome {
    let ([input, image, block], b) = (cx.leading()?, cx.b);
    let (lengths, taps) = (entries(image)?, entries(block)?);
    let (windows, axes) = (Window::all(cx, &lengths, &taps)?, lengths.len());
    let (batch, channels) = (input.length(0), input.length(1) / b.volume(&taps));
    let counts: Vec<_> = windows.iter().map(|window| window.count).collect();
    let paired: Vec<_> =
        [0].into_iter().chain((1..=axes as i64).flat_map(|it| [it, it + axes as i64])).collect();
    let merged: Vec<_> =
        [batch * channels].into_iter().chain(windows.iter().map(|it| it.taps * it.count)).collect();
    let columns = input
        .widened()
        .shaped(&[&merged[..1], &taps, &counts].concat())
        .transpose(&paired)
        .shaped(&merged);
    let folded = (1..).zip(&windows).fold(columns, |x, (axis, window)| {
        let pixels = (window.length.range() + window.before).unsqueeze(&[1]);
        let places = pixels / window.stride - ((window.extent - 1) / window.stride + 1).range();
        let offsets = pixels - places * window.stride;
        let covers = places
            .at_least(0)
            .and(places.less(window.count))
            .and(offsets.remainder(window.dilation).equal(0));
        let sources = b.select(covers, offsets / window.dilation * window.count + places, -1);
        x.gather_or((axis, axes + 1), sources, x.literal(0.0)).sum(axis as i64 + 1)
    });
    cx.gives([folded.shaped(&[batch, channels, image]).cast_like(input)])
}

fn space_to_depth(cx: &Context) -> Outcome {
    let (x, block) = (cx.required(0)?, cx.b.ints(&[cx.count("blocksize")?]));
    let (batch, channels, rows, columns) =
        (x.length(0), x.length(1), x.length(2) / block, x.length(3) / block);
    let blocks =
        x.shaped(&[batch, channels, rows, block, columns, block]).transpose(&[0, 1, 3, 5, 2, 4]);
    cx.gives([blocks.shaped(&[batch, channels * block * block, rows, columns])])
}

fn convolution(cx: &Context) -> Outcome {
    let ([input, weight], b) = (cx.leading()?, cx.b);
    let rank = rank_of(weight)?.max(2);
    let taps = weight.lengths(rank).split_off(2);
    let windows = Window::all(cx, &input.lengths(rank)[2..], &taps)?;
    let (batch, groups) = (input.length(0), b.ints(&[cx.int("group").unwrap_or(1)]));
    // Each axis's taps join the channels, in the order that the weights have them.
    let patches = (2..).zip(&windows).fold(input, |x, (axis, window)| {
        let mut lengths = x.lengths(rank);
        (lengths[1], lengths[axis]) = (lengths[1] * window.taps, window.count);
        window.read(x, (axis, rank), 0.0).moved(axis + 1, 2, rank + 1).shaped(&lengths)
    });
    let (kernels, depth, places) =
        (weight.length(0), patches.length(1) / groups, patches.lengths(rank).split_off(2));
    let sums = weight.shaped(&[groups, kernels / groups, depth]).matmul(patches.shaped(&[
        batch,
        groups,
        depth,
        b.volume(&places),
    ]));
    cx.gives([sums
        .shaped(&[&[batch, kernels], &places[..]].concat())
        .plus(b.input(2).map(|it| it.spread(1, rank)))])
}
