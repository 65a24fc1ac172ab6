//! Anchors, regions and attention, as mmdeploy exports them.

use trtmend_ir::builder::Expr;

use super::{all_inputs, number};
use crate::engine::{Context, NoPatch, Outcome, malformed, rank_of};
use crate::rules::custom_nodes::named::named_nodes;
use crate::rules::lower::spatial::regions::{Pooling, Regions, pixels_of};

named_nodes! {
    name: "detector-node",
    why: "This node needs the plugin library of mmdeploy or of BEVFormer_tensorrt.",
    doc: "Regions are pooled as in `region-pooling`, from all levels at once.",
    "GridPriorsTRT" => |cx| anchors(cx), "Range and Add";
    "MMCVMultiLevelRoiAlign" => |cx| from_levels(cx, false), "Gathers, and their mean or largest";
    "MMCVMultiLevelRotatedRoiAlign" => |cx| from_levels(cx, true), "Gathers, and their mean";
    "MMCVRoIAlignRotated" | "MMCVRoiAlignRotated" => |cx| from_one_level(cx, true), "the same, from one level";
    "ScaledDotProductAttentionTRT" | "QKVTRT" | "QKVTRT2" => |cx| attention(cx), "MatMul, Softmax and MatMul";
}

fn anchors<'b>(cx: &Context<'b>) -> Outcome {
    let ([base, rows, columns], b) = (all_inputs(cx)?, cx.b);
    let (down, right) = (number(cx, "stride_h")?, number(cx, "stride_w")?);
    let y = rows.length(0).range().float().spread(0, 4) * b.floats(&[0.0, down, 0.0, down]);
    let x = columns.length(0).range().float().spread(1, 4) * b.floats(&[right, 0.0, right, 0.0]);
    cx.gives([(x + y + base.float()).flatten(3).cast_like(base)])
}

fn attention<'b>(cx: &Context<'b>) -> Outcome {
    let ([query, key, value], b) = (cx.leading()?, cx.b);
    cx.lacks(cx.inputs.len() > 4 || rank_of(key)? != 3, "more than a mask and one batch axis")?;
    let scale = query.length(2).float().unary("Sqrt").cast_like(query);
    let weights =
        (query / scale).matmul(key.transpose(&[0, 2, 1])).plus(b.input(3)).softmax("Softmax");
    cx.gives([weights.matmul(value), weights].into_iter().take(cx.outputs.len()))
}

/// The columns of a list of regions, each shaped as [`Regions`] takes it.
fn columns<'b>(regions: Expr<'b>, count: i64) -> Result<Vec<Expr<'b>>, NoPatch> {
    if regions.length(1).fact().int().is_some_and(|it| it != count) {
        return Err(malformed(&format!("its regions do not have {count} columns")));
    }
    Ok((0..count)
        .map(|it| regions.float().gather(1, regions.builder.scalar(it)).spread(0, 4))
        .collect())
}

/// A feature map for each region.
struct Level<'b> {
    first_row: Expr<'b>,
    /// The height and the width.
    sides: [Expr<'b>; 2],
    scale: Expr<'b>,
}

/// A box is a centre, a size and an angle if it is rotated, and otherwise two corners.
fn pool<'b>(
    cx: &Context<'b>,
    pixels: Expr<'b>,
    level: Level<'b>,
    row: &[Expr<'b>],
    (pooling, least): (Pooling, Option<f32>),
) -> Result<Expr<'b>, NoPatch> {
    let Level { first_row, sides, scale } = level;
    let angle = row.get(5).map(|&it| if cx.flag("clockwise") { -it } else { it });
    let shift = if cx.flag("aligned") { 0.5 } else { 0.0 };
    let sizes =
        [2, 1].map(|it| if angle.is_some() { row[it + 2] } else { row[it + 2] - row[it] } * scale);
    let regions = Regions {
        pixels,
        first_row: first_row + row[0].long() * sides[0] * sides[1],
        sides,
        origin: [2, 1].map(|it| row[it] * scale - shift),
        size: sizes.map(|size| least.map_or(size, |it| size.max(it))),
        angle,
    };
    Ok(regions.pool(
        [cx.count("output_height")?, cx.count("output_width")?],
        cx.int("sampling_ratio"),
        pooling,
    ))
}

/// mmcv's RoIAlign and RoIAlignRotated.
pub fn from_one_level<'b>(cx: &Context<'b>, is_rotated: bool) -> Outcome {
    let ([image, regions], b) = (all_inputs(cx)?, cx.b);
    let scale = b.scalar(number(cx, "spatial_scale")?);
    let level = Level { first_row: b.scalar(0), sides: [2, 3].map(|it| image.length(it)), scale };
    let pooling = if is_rotated { Pooling::Mean } else { Pooling::LargestSample };
    let (row, least) =
        (columns(regions, 5 + i64::from(is_rotated))?, (!cx.flag("aligned")).then_some(1.0));
    cx.gives([pool(cx, pixels_of(image), level, &row, (pooling, least))?.cast_like(image)])
}

fn from_levels<'b>(cx: &Context<'b>, is_rotated: bool) -> Outcome {
    let (mut row, b) = (columns(cx.required(0)?, 5 + i64::from(is_rotated))?, cx.b);
    let maps =
        (1..cx.inputs.len().max(2)).map(|it| cx.required(it)).collect::<Result<Vec<_>, _>>()?;
    let strides = cx.floats("featmap_strides").and_then(|it| it.get(..maps.len()));
    let strides = strides.ok_or_else(|| malformed("it does not have a stride for each level"))?;

    let sizes = [1, 2].map(|it| if is_rotated { row[it + 2] } else { row[it + 2] - row[it] });
    let ratio = (sizes[0] * sizes[1]).unary("Sqrt") / number(cx, "finest_scale")? + 1e-6;
    let doubled = |levels: Expr<'b>, times| levels + ratio.at_least(2f32.powi(times)).long();
    let levels = (1..maps.len() as i32).fold(b.scalar(0), doubled);
    let own = |all: Vec<Expr<'b>>| b.concat(&all).gather(0, levels);
    let tables: Vec<_> = maps.iter().map(|&it| pixels_of(it)).collect();
    let firsts = tables
        .iter()
        .scan(b.ints(&[0]), |next, it| Some(std::mem::replace(next, *next + it.length(0))));
    let level = Level {
        first_row: own(firsts.collect()),
        sides: [2, 3].map(|axis| own(maps.iter().map(|it| it.length(axis)).collect())),
        scale: own(strides.iter().map(|it| b.floats(&[it.recip()])).collect()),
    };

    let factor = number(cx, "roi_scale_factor")?;
    for (axis, size) in [1, 2].into_iter().zip(sizes).filter(|_| factor > 0.0 && factor != 1.0) {
        let (centre, half) =
            ((row[axis] + row[axis + 2]) * 0.5, (size + 1.0) * (factor / 2.0) - 0.5);
        [row[axis], row[axis + 2]] =
            if is_rotated { [row[axis], size * factor] } else { [centre - half, centre + half] };
    }
    // Files from before `pool_mode` existed took the mean.
    let pooling = match cx.int("pool_mode").unwrap_or(1) {
        0 if !is_rotated => Pooling::LargestSample,
        1 => Pooling::Mean,
        _ => return Err(malformed("its `pool_mode` is unknown")),
    };
    let least = if is_rotated || !cx.flag("aligned") { 1.0 } else { 0.0 };
    cx.gives([pool(cx, b.concat(&tables), level, &row, (pooling, Some(least)))?.cast_like(maps[0])])
}
