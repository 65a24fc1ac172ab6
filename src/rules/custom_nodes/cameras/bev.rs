//! The other nodes of BEVDet, BEVFusion, BEVFormer_tensorrt and DL4AGX.

use trtmend_ir::builder::Expr;
use trtmend_ir::graph::Element::Int32;
use trtmend_operators::common::rows::compact;
use trtmend_operators::{bev_pool, grid_sampler};

use super::{all_inputs, of_ranks};
use crate::engine::{Context, Outcome, Patch, malformed, rank_of};
use crate::rules::custom_nodes::call;
use crate::rules::custom_nodes::images::grid_sampler::{setting, unsettled};
use crate::rules::custom_nodes::named::named_nodes;
use crate::rules::lower::definitions::matrix::inverse_of;

named_nodes! {
    name: "bev-node",
    why: "This node needs the plugin library of the project that exported it.",
    doc: "\
These come from BEVDet, Autoware's BEVFusion, BEVFormer_tensorrt and NVIDIA's DL4AGX. Each gives what its project's
PyTorch code does. `SelectAndPadPlugin` drops the flagged rows for which it has no room.",
    "bev_pool_v2" | "BEVPoolV2TRT" | "BEVPoolV2TRT2" => |cx| pool_by_ranks(cx), "BevPool";
    "QuickCumsumCuda" => |cx| pool_sorted_rows(cx), "BevPool, with weights of 1";
    "GridSampler2DTRT" | "GridSampler2DTRT2" | "GridSampler3DTRT" | "GridSampler3DTRT2" | "GridSamplePlugin"
        => |cx| sample(cx), "GridSampler, on a tenth of the grid with its channels last";
    "RotateTRT" | "RotateTRT2" | "RotatePlugin" => |cx| rotate(cx), "GridSampler, on a turned grid";
    "InverseTRT" | "InversePlugin" => |cx| cx.gives([inverse_of(all_inputs::<1>(cx)?[0])?]),
        "elimination, as in `linear-algebra`";
    "SelectAndPadPlugin" => |cx| select_and_pad(cx), "CumSum, ScatterND and Gather";
}

fn pool<'b>(cx: &Context<'b>, inputs: [Expr<'b>; 7], grid: &[i64]) -> Outcome {
    let cells = grid.iter().fold(1, |all: i64, &it| all.saturating_mul(it));
    let count = (bev_pool::Settings::NAMES.cell_count, cells.into());
    let (outputs, what) = call(&bev_pool::OPERATOR, &inputs, [count], cx)?;
    Ok(Patch::new([outputs[0].shaped(&[cx.b.ints(grid), inputs[1].length(1)])], what))
}

fn pool_by_ranks<'b>(cx: &Context<'b>) -> Outcome {
    let mut inputs = all_inputs(cx)?;
    [inputs[0], inputs[1]] =
        [inputs[0].ravel(), inputs[1].flatten(rank_of(inputs[1])?.max(1) as i64 - 1)];
    pool(cx, inputs, &[1, cx.count("out_height")?, cx.count("out_width")?])
}

fn pool_sorted_rows<'b>(cx: &Context<'b>) -> Outcome {
    let ([rows, places, lengths, starts], b) = (of_ranks(cx, [2, 2, 1, 1])?, cx.b);
    let grid =
        [cx.count("batch_size")?, cx.count("dimension")?, cx.count("height")?, cx.count("width")?];
    let cells = [3, 2, 0, 1].into_iter().zip(grid).fold(b.scalar(0), |cell, (column, length)| {
        let own = places.gather(1, b.scalar(column)).long();
        b.select(
            own.is_index_within(b.scalar(length)).and(cell.greater(-1)),
            cell * length + own,
            -1,
        )
    });
    let numbers = rows.length(0).range().cast(Int32);
    let inputs = [
        b.floats(&[1.0]),
        rows,
        numbers.min(numbers.zero()),
        numbers,
        cells.cast(Int32),
        starts,
        lengths,
    ];
    pool(cx, inputs, &grid)
}

fn sample<'b>(cx: &Context<'b>) -> Outcome {
    let ([image, grid], operator) = (all_inputs(cx)?, &grid_sampler::OPERATOR);
    let rank = rank_of(grid)?.max(2);
    let mut attributes = Vec::new();
    for (position, attribute) in (2..).zip(operator.contract.attributes) {
        let value = setting(cx, attribute, position)?
            .ok_or_else(|| unsettled(attribute, "is not given"))?;
        attributes.push((attribute.name, value.into()));
    }
    let grid = (grid.float() / 10.0).moved(1, rank - 1, rank);
    call(operator, &[image, grid], attributes, cx).map(|(outputs, what)| Patch::new(outputs, what))
}

fn rotate<'b>(cx: &Context<'b>) -> Outcome {
    let ([image, degrees, centre], b) = (all_inputs(cx)?, cx.b);
    cx.lacks(rank_of(image)? != 3, "a batch of images")?;
    let mode = cx.int("interpolation").filter(|it| (0..2).contains(it));
    let mode = mode.ok_or_else(|| malformed("its `interpolation` is not 0 or 1"))?;
    let angle = degrees.float().item() * 1f32.to_radians();
    let (sin, cos) = (angle.unary("Sin"), angle.unary("Cos"));
    let ([x, y], [width, height]) =
        ([0, 1].map(|it| centre.float().ravel().element(it)), [2, 1].map(|it| image.length(it)));
    let (right, down) =
        (width.range().float() + 0.5 - x, (height.range().float() + 0.5 - y).unsqueeze(&[1]));
    let places = [(x + right * cos - down * sin, width), (y + right * sin + down * cos, height)];
    let grid = b.stack(2, &places.map(|(place, side)| place * 2.0 / side.float() - 1.0));
    let mode = (grid_sampler::Settings::NAMES.interpolation_mode, mode.into());
    let (outputs, what) =
        call(&grid_sampler::OPERATOR, &[image, grid].map(|it| it.unsqueeze(&[0])), [mode], cx)?;
    Ok(Patch::new([outputs[0].squeeze(&[0])], what))
}

fn select_and_pad<'b>(cx: &Context<'b>) -> Outcome {
    let ([features, flags, filler], b) = (all_inputs(cx)?, cx.b);
    let (rank, [batch, count]) = (rank_of(features)?, [0, 1].map(|it| features.length(it)));
    cx.lacks(!(2..=3).contains(&rank), "more than one axis of channels")?;
    let is_flagged = (!flags.long().equal(0)).expand(b.concat(&[batch, count]));
    let numbers = (batch * count).range().shaped(&[batch, count]);
    let picks = compact(b, numbers, is_flagged, b.ints(&[cx.count("P")?]), batch * count);
    let rows = features.flatten(2);
    let picked =
        b.concat(&[rows, filler.ravel().expand(rows.length(1)).unsqueeze(&[0])]).gather(0, picks);
    cx.gives([if rank == 2 { picked.squeeze(&[2]) } else { picked }])
}
