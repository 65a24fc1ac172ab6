//! Normalizations.

use trtmend_ir::builder::Expr;
use trtmend_ir::graph::{Attribute, Element};
use trtmend_ir::infer::FAR;
use trtmend_ir::target::Feature;

use crate::engine::{
    Context, Evidence, Example, Harm, NoPatch, Outcome, Patch, Releases, Restriction, axis_of,
    mine_if, rank_of,
};
use crate::rules::formulas::formulas;

formulas! {
    name: "missing-normalization",
    grade: ChangesRounding,
    why: "The target lacks this normalization, or its outputs after the first.",
    doc: "Means are taken in float32 at least. Where the target has the layer, it still gives the first output.",
    also: [STATISTICS_OUTPUTS, IGNORED_EPSILON, BATCH_STATISTICS, CHANNEL_SCALES, GROUPS_OF_MATRIX, INSTANCE_PLUGIN],
    "BatchNormalization" => batch,
        "the means of the batch, if it was exported in training mode. Unless the model is meant to \
         use those, call `model.eval()` and export it again";
    "GroupNormalization" => group, "InstanceNormalization of the groups, by its formula";
    "InstanceNormalization" => instance, "means over each channel of each image";
    "LayerNormalization" => layer, "means, with `Mean` and `InvStdDev` if they are read";
    "LpNormalization" => lp, "a division by the norm";
    "MeanVarianceNormalization" => mean_variance, "means";
    "RMSNormalization" | "SimplifiedLayerNormalization" => root_mean_square,
        "the mean of the squares";
}

const CHANNEL_SCALES: Restriction = Restriction {
    name: "group-norm-21",
    ops: &["GroupNormalization"],
    applies: |cx| cx.opset >= 21,
    harm: Harm::Rejected {
        cause: "the target expects a scale for each group, as before opset 21",
        remedy: "Export at opset 17.",
    },
    releases: Releases::Without(Feature::GroupNorm21),
    evidence: Evidence::Read("the parsers of TensorRT 8.6 to 10.8"),
    example: Example {
        opset: 21,
        graph: r"
g (float[1, 4, 3] x, float[4] scale) => (float[1, 4, 3] y) {
    y = GroupNormalization <num_groups = 2, epsilon = 0.5> (x, scale, scale)
}",
    },
};

const GROUPS_OF_MATRIX: Restriction = Restriction {
    name: "group-norm-of-matrix",
    ops: &["GroupNormalization"],
    applies: |cx| cx.rank(0) == Some(2),
    harm: Harm::Rejected {
        cause: "TensorRT's GroupNormalization needs at least three axes",
        remedy: "Unsqueeze the input first.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 21,
        graph: r"
g (float[2, 4] x, float[4] scale) => (float[2, 4] y) {
    y = GroupNormalization <num_groups = 2, epsilon = 0.5> (x, scale, scale)
}",
    },
};

const INSTANCE_PLUGIN: Restriction = Restriction {
    name: "instance-norm-form",
    ops: &["InstanceNormalization"],
    applies: |cx| cx.rank(0) > Some(5) || cx.operands().skip(1).any(|it| !it.is_stored()),
    harm: Harm::Rejected {
        cause: "the target's InstanceNormalization needs a stored scale and bias, and at most five axes",
        remedy: "Scale and shift the result yourself.",
    },
    releases: Releases::Without(Feature::NativeInstanceNorm),
    evidence: Evidence::Read("the parsers of TensorRT 8.6 to 9.3"),
    example: Example {
        opset: 17,
        graph: r"
g (float[1, 2, 3] x, float[2] scale) => (float[1, 2, 3] y) {
    y = InstanceNormalization <epsilon = 0.5> (x, scale, scale)
}",
    },
};

const STATISTICS_OUTPUTS: Restriction = Restriction {
    name: "layer-norm-statistics",
    ops: &["LayerNormalization"],
    applies: |cx| cx.outputs.len() > 1,
    harm: Harm::Rejected {
        cause: "TensorRT gives only this operator's first output",
        remedy: "Export it without the other outputs.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (float[2, 3] x, float[3] scale) => (float[2, 3] y, float[2, 1] mean) {
    y, mean = LayerNormalization(x, scale)
}",
    },
};

const IGNORED_EPSILON: Restriction = Restriction {
    name: "mean-variance-epsilon",
    ops: &["MeanVarianceNormalization"],
    applies: |cx| cx.attribute("epsilon").is_some(),
    harm: Harm::Wrong {
        cause: "TensorRT ignores its `epsilon`",
        remedy: "Export it as ReduceMean and Div.",
    },
    releases: Releases::All,
    evidence: Evidence::Read("the parser of TensorRT 10.1"),
    example: Example {
        opset: 29,
        graph: r"
g (float[2, 3] x) => (float[2, 3] y) {
    y = MeanVarianceNormalization <axes = [1], epsilon = 0.5> (x)
}",
    },
};

const BATCH_STATISTICS: Restriction = Restriction {
    name: "batch-statistics",
    ops: &["BatchNormalization"],
    applies: |cx| cx.flag("training_mode"),
    harm: Harm::Rejected {
        cause: "TensorRT does not normalize by the statistics of the batch, as training does",
        remedy: "Call `model.eval()` before the export.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (float[3, 1] x) => (float[3, 1] y)
<float[1] scale = {1}, float[1] bias = {0}, float[1] mean = {0}, float[1] variance = {1}> {
    y, m, v = BatchNormalization <training_mode = 1> (x, scale, bias, mean, variance)
}",
    },
};

const USUAL_EPSILON: f32 = 1e-5;

/// The mean along `axes`, and the reciprocal of the standard deviation.
pub fn statistics<'b>(x: Expr<'b>, axes: &[i64], epsilon: f32) -> [Expr<'b>; 2] {
    let mean = x.widened().mean(axes);
    [mean, inverse_root_mean_square(x.widened() - mean, axes, epsilon)]
}

pub fn inverse_root_mean_square<'b>(x: Expr<'b>, axes: &[i64], epsilon: f32) -> Expr<'b> {
    ((x * x).mean(axes) + x.literal(epsilon.into())).unary("Sqrt").unary("Reciprocal")
}

/// LayerNormalization over the last `count` axes: the target's layer if it has one.
pub fn layer_norm<'b>(
    cx: &Context<'b>,
    x: Expr<'b>,
    (scale, bias): (Expr<'b>, Option<Expr<'b>>),
    count: usize,
    epsilon: f32,
) -> Expr<'b> {
    let first = -(count as i64);
    if cx.options.target.imports("", "LayerNormalization") {
        let inputs: Vec<_> = [x, scale].into_iter().chain(bias).collect();
        let attributes = [Attribute::new("axis", first), Attribute::new("epsilon", epsilon)];
        return cx.b.op("LayerNormalization", &inputs, attributes);
    }
    (standardized(x, &(first..0).collect::<Vec<_>>(), epsilon) * scale).plus(bias)
}

/// (batch, channels, ...) with each of `groups` of channels at mean 0 and variance 1.
pub fn standardized_groups(x: Expr, groups: i64, epsilon: f32) -> Expr {
    let each = x.shape().part(0, 1, FAR).reduce("ReduceProd", &[0], true) / groups;
    let grouped = x.shaped(&[x.length(0), x.builder.ints(&[groups]), each]);
    standardized(grouped, &[2], epsilon).reshape(x.shape())
}

fn standardized<'b>(x: Expr<'b>, axes: &[i64], epsilon: f32) -> Expr<'b> {
    let [mean, inverse] = statistics(x, axes, epsilon);
    ((x.widened() - mean) * inverse).cast_like(x)
}

fn epsilon(cx: &Context) -> f32 {
    cx.float("epsilon").unwrap_or(USUAL_EPSILON)
}

/// The axes from `axis` on, counted from the back.
fn trailing_axes(cx: &Context) -> Result<Vec<i64>, NoPatch> {
    let first = match cx.int("axis").unwrap_or(-1) {
        -1 => -1,
        axis => cx.ranked().and_then(|(_, rank)| Ok(axis_of(axis, rank)? as i64 - rank as i64))?,
    };
    Ok((first..0).collect())
}

fn batch(cx: &Context) -> Outcome {
    mine_if(cx.flag("training_mode"))?;
    let ([x, scale, bias, old_mean, old_variance], (_, rank)) = (cx.leading()?, cx.ranked()?);
    let axes: Vec<_> = (0..rank as i64).filter(|&axis| axis != 1).collect();
    let (wide, momentum) = (x.widened(), f64::from(cx.float("momentum").unwrap_or(0.9)));
    let [mean, inverse] = statistics(x, &axes, epsilon(cx));
    let [scale, bias] = [scale, bias].map(|it| it.cast_like(wide).spread(1, rank));
    let variance = ((wide - mean) * (wide - mean)).mean(&axes);
    let running = [(old_mean, mean), (old_variance, variance)].map(|(old, new)| {
        let kept = old.cast_like(wide) * wide.literal(momentum);
        (kept + new.ravel() * wide.literal(1.0 - momentum)).cast_like(old)
    });
    let output = ((wide - mean) * inverse * scale + bias).cast_like(x);
    let what = "now normalizes by the batch's own statistics, as it was exported in training mode";
    Ok(Patch::new([output].into_iter().chain(running), what))
}

fn layer(cx: &Context) -> Outcome {
    let ([x, scale], axes) = (cx.leading()?, trailing_axes(cx)?);
    let output = layer_norm(cx, x, (scale, cx.b.input(2)), axes.len(), epsilon(cx));
    let stashed = cx.int("stash_type").and_then(Element::from_code).unwrap_or(Element::Float);
    let [mean, inverse] = statistics(x, &axes, epsilon(cx)).map(|it| it.cast(stashed));
    cx.gives([output, mean, inverse])
}

fn root_mean_square(cx: &Context) -> Outcome {
    let [x, scale] = cx.leading()?;
    let inverse = inverse_root_mean_square(x.widened(), &trailing_axes(cx)?, epsilon(cx));
    cx.gives([(x.widened() * inverse).cast_like(scale) * scale, inverse])
}

fn group<'b>(cx: &Context<'b>) -> Outcome {
    let ([x, scale, bias], groups) = (cx.leading()?, cx.count("num_groups")?);
    let (rank, channels) = (rank_of(x)?, x.length(1));
    // Before opset 21 there is one scale for each group, and then one for each channel.
    let of_channels =
        |it: Expr<'b>| it.gather(0, channels.range() * it.length(0) / channels).spread(1, rank);
    cx.gives([standardized_groups(x, groups, epsilon(cx)) * of_channels(scale) + of_channels(bias)])
}

fn instance(cx: &Context) -> Outcome {
    let [x, scale, bias] = cx.leading()?;
    let rank = rank_of(x)?;
    let normal = standardized(x, &(2..rank as i64).collect::<Vec<_>>(), epsilon(cx));
    cx.gives([normal * scale.spread(1, rank) + bias.spread(1, rank)])
}

fn lp(cx: &Context) -> Outcome {
    let op = if cx.int("p") == Some(1) { "ReduceL1" } else { "ReduceL2" };
    cx.maps(|x| {
        let norm = x.reduce(op, &[cx.int("axis").unwrap_or(-1)], true);
        x / cx.b.select(norm.equal(x.literal(0.0)), x.literal(1.0), norm)
    })
}

fn mean_variance(cx: &Context) -> Outcome {
    let axes = cx.ints("axes").unwrap_or(&[0, 2, 3]);
    cx.maps(|x| {
        let centred = x - x.mean(axes);
        let epsilon = x.literal(cx.float("epsilon").unwrap_or(1e-9).into());
        centred / ((centred * centred).mean(axes).unary("Sqrt") + epsilon)
    })
}
