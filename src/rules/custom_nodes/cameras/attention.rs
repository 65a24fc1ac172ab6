//! Nodes that are deformable attention, once their locations have been worked out.

use trtmend_ir::builder::Expr;
use trtmend_ir::graph::Element::Int32;
use trtmend_operators::deformable_attention::OPERATOR;

use super::{all_inputs, number, of_ranks};
use crate::engine::{Context, NoPatch, Outcome, Patch, malformed};
use crate::rules::custom_nodes::call;
use crate::rules::custom_nodes::images::arguments::integer;
use crate::rules::custom_nodes::named::named_nodes;

named_nodes! {
    name: "deformable-attention-node",
    why: "This node needs the plugin library of the project that exported it.",
    doc: "Each becomes the DeformableAttention operator. Locations are worked out in float32.",
    "MMCVMultiScaleDeformableAttention" | "MultiScaleDeformableAttentionPlugin" => |cx| plain(cx, true),
        "the operator, with its heads joined";
    "MultiscaleDeformableAttnPlugin_TRT" | "MSDAPlugin" => |cx| plain(cx, false), "the operator";
    "MultiScaleDeformableAttnTRT" | "MultiScaleDeformableAttnTRT2" => |cx| from_offsets(cx),
        "the operator, on reference points plus offsets, after a Softmax";
    "TRTDCNv3" => |cx| third_version(cx), "the operator, with one level";
    "DCNv4_Plugin" => |cx| fourth_version(cx), "the same, after the offsets and the weights are parted";
    "DeformableAggregationPlugin" => |cx| aggregation(cx), "the operator, with a level for each camera and scale";
}

/// Gives the result the shape that starts with `leading` and joins the heads, if there is one.
fn attend<'b>(cx: &Context<'b>, inputs: [Expr<'b>; 5], leading: Option<Expr<'b>>) -> Outcome {
    let (outputs, what) = call(&OPERATOR, &inputs, [], cx)?;
    let channels = inputs[0].length(2) * inputs[0].length(3);
    Ok(Patch::new([leading.map_or(outputs[0], |it| outputs[0].shaped(&[it, channels]))], what))
}

fn plain<'b>(cx: &Context<'b>, joins_heads: bool) -> Outcome {
    cx.ignore(["im2col_step"]);
    let inputs = all_inputs(cx)?;
    // Forks of the plugins differ in this, and it changes no value.
    let declared = cx.output(0).and_then(|it| cx.b.declared(it).shape);
    let joins_heads = declared.map_or(joins_heads, |it| it.len() == 3);
    attend(cx, inputs, joins_heads.then(|| cx.b.concat(&inputs[4].lengths(2))))
}

fn from_offsets<'b>(cx: &Context<'b>) -> Outcome {
    let ([value, shapes, references, offsets, logits], b) = (all_inputs(cx)?, cx.b);
    let (batch, queries, heads, levels) =
        (value.length(0), references.length(1), value.length(2), shapes.length(0));
    let each_query = |it: Expr<'b>| {
        it.float().flatten(1).shaped(&[batch, queries, it.flatten(1).length(1) / queries.max(1)])
    };
    let [references, offsets, logits] = [references, offsets, logits].map(each_query);
    let (points, anchors, two) =
        (logits.length(2) / heads / levels, references.length(2) / 2, b.ints(&[2]));

    let references = references.shaped(&[batch, queries, b.ints(&[1, 1]), anchors, two]);
    let sides = shapes.float().gather(1, b.ints(&[1, 0])).unsqueeze(&[1]);
    let locations = references.gather(4, points.range().remainder(anchors.max(1)))
        + offsets.shaped(&[batch, queries, heads, levels, points, two]) / sides;
    let weights = logits.shaped(&[batch, queries, heads, levels * points]).softmax("Softmax");
    let sizes = shapes.long().product(1);
    let is_earlier = levels.range().less(levels.range().unsqueeze(&[1]));
    let starts = b.select(is_earlier, sizes, 0).sum(1).cast(Int32);
    attend(
        cx,
        [
            value,
            shapes,
            starts,
            locations,
            weights.shaped(&[batch, queries, heads, levels, points]),
        ],
        None,
    )
}

/// The window of DCNv3 and DCNv4. Pairs are x and y.
struct Window {
    kernel: [i64; 2],
    stride: [i64; 2],
    padding: [i64; 2],
    dilation: [i64; 2],
    groups: i64,
    group_channels: i64,
    scale: f32,
    skips_centre: bool,
}

const LARGEST_KERNEL: i64 = 99;

impl Window {
    fn read(cx: &Context, prefixes: [&str; 4], scale: &str) -> Result<Self, NoPatch> {
        let pair = |prefix| {
            Ok::<_, NoPatch>([
                integer(cx, &format!("{prefix}w"))?,
                integer(cx, &format!("{prefix}h"))?,
            ])
        };
        let window = Self {
            kernel: pair(prefixes[0])?,
            stride: pair(prefixes[1])?,
            padding: pair(prefixes[2])?,
            dilation: pair(prefixes[3])?,
            groups: integer(cx, "group")?,
            group_channels: integer(cx, "group_channels")?,
            scale: number(cx, scale)?,
            skips_centre: cx.flag("remove_center"),
        };
        let is_usable =
            |it: &i64| (1..=LARGEST_KERNEL).contains(it) && (it % 2 == 1 || !window.skips_centre);
        match window.kernel.iter().all(is_usable) {
            true => Ok(window),
            false => {
                Err(malformed("its kernel is empty, is too large, or has no centre to remove"))
            }
        }
    }

    /// Each tap's column and row. Columns vary slowest.
    fn taps(&self) -> Vec<[i64; 2]> {
        let all = (0..self.kernel[0]).flat_map(|x| (0..self.kernel[1]).map(move |y| [x, y]));
        all.filter(|&it| !self.skips_centre || it != self.kernel.map(|it| it / 2)).collect()
    }

    /// `offsets` and `weights` start with the output's three axes, and end in groups and taps.
    fn sample<'b>(&self, cx: &Context<'b>, [image, offsets, weights]: [Expr<'b>; 3]) -> Outcome {
        let (b, taps) = (cx.b, self.taps());
        let ([batch, height, width], [rows, columns]) =
            ([0, 1, 2].map(|it| image.length(it)), [1, 2].map(|it| offsets.length(it)));
        let per_pixel = b.ints(&[self.groups, 1, taps.len() as i64]);
        let offsets = offsets.float().shaped(&[batch, rows, columns, per_pixel, b.ints(&[2])]);
        let [x, y] = [(0, columns, width), (1, rows, height)].map(|(axis, outputs, side)| {
            let centre = self.dilation[axis] * (self.kernel[axis] - 1) / 2;
            let own: Vec<_> =
                taps.iter().map(|it| (it[axis] * self.dilation[axis] - centre) as f32).collect();
            let centres = outputs.range() * self.stride[axis] + (centre - self.padding[axis]);
            let moved = (offsets.gather(6, b.scalar(axis as i64)) + b.floats(&own)) * self.scale;
            (centres.float().spread(2 - axis, 6) + 0.5 + moved) / side.float()
        });
        let samples = b.concat(&[batch, rows * columns, per_pixel]);
        let inputs = [
            image.shaped(&[batch, height * width, b.ints(&[self.groups, self.group_channels])]),
            b.concat(&[height, width]).cast(Int32).unsqueeze(&[0]),
            b.ints(&[0]).cast(Int32),
            b.stack(6, &[x, y]).shaped(&[samples, b.ints(&[2])]),
            weights.reshape(samples),
        ];
        attend(cx, inputs, Some(b.concat(&[batch, rows, columns])))
    }
}

fn third_version<'b>(cx: &Context<'b>) -> Outcome {
    cx.ignore(["im2col_step"]);
    Window::read(cx, ["kernel_", "stride_", "pad_", "dilation_"], "offset_scale")?
        .sample(cx, of_ranks(cx, [4; 3])?)
}

fn fourth_version<'b>(cx: &Context<'b>) -> Outcome {
    cx.ignore(["step"]);
    let (window, [image, both]) =
        (Window::read(cx, ["k", "s", "p", "d"], "offscale")?, of_ranks(cx, [4; 2])?);
    let (taps, b) = (window.taps().len() as i64, cx.b);
    // The last axis is padded.
    let groups = both
        .part(3, 0, window.groups * 3 * taps)
        .shaped(&[b.concat(&both.lengths(3)), b.ints(&[window.groups, 3 * taps])]);
    window.sample(cx, [image, groups.part(4, 0, 2 * taps), groups.part(4, 2 * taps, 3 * taps)])
}

fn aggregation<'b>(cx: &Context<'b>) -> Outcome {
    let ([features, shapes, starts, locations, weights], b) =
        (of_ranks(cx, [3, 3, 2, 5, 6])?, cx.b);
    let [batch, anchors, points, cameras, scales, groups] =
        [0, 1, 2, 3, 4, 5].map(|it| weights.length(it));
    let (locations, two) = (locations.float(), b.ints(&[2]));
    let is_seen = locations.greater(0.0).and(locations.less(1.0)).all(4).unsqueeze(&[4]);
    let locations =
        b.select(is_seen, locations, -1.0).transpose(&[0, 1, 3, 2, 4]).unsqueeze(&[2, 4]);
    let samples = b.concat(&[batch, anchors, groups, cameras * scales, points]);
    let inputs = [
        features.shaped(&[batch, features.length(1), groups, features.length(2) / groups.max(1)]),
        shapes.flatten(2),
        starts.ravel(),
        locations
            .expand(b.concat(&[batch, anchors, groups, cameras, scales, points, two]))
            .shaped(&[samples, two]),
        weights.transpose(&[0, 1, 5, 3, 4, 2]).reshape(samples),
    ];
    attend(cx, inputs, Some(b.concat(&[batch, anchors])))
}
