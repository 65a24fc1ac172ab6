//! Operators that every target has, by their definitions.

use trtmend_ir::builder::Expr;
use trtmend_ir::graph::Element;
use trtmend_ir::infer::{Dim, List, axes_from_front, reduced_axes};
use trtmend_ir::target::Target;

use super::{reshaped, spelling};
use crate::engine::NoPatch::NotMine;
use crate::engine::{Context, Outcome, mine_if};
use crate::options::{Options, Plugins};
use crate::rules::custom_nodes::images::grid_sampler;
use crate::rules::lower::{data_dependent, definitions, spatial};

spelling! {
    SIMPLER_OPERATORS, "composite-operator", ChangesRounding, in_simpler_operators,
    "The builder fails on this operator, but may take those that define it.",
    "\
| Operator | Becomes |
|---|---|
| `BatchNormalization` `InstanceNormalization` | their formulas, in float32 at least |
| `Clip` `LeakyRelu` `PRelu` | Where |
| `Concat` `Max` `Min` `Sum` | the same, two inputs at a time |
| `DepthToSpace` | a Transpose |
| `Flatten` `Reshape` `Squeeze` `Unsqueeze` | a Reshape that states each length |
| `Gemm` | MatMul and Add |
| `GlobalAveragePool` `GlobalMaxPool` | ReduceMean or ReduceMax |
| `LogSoftmax` `Softmax` | Exp and ReduceSum |
| `MatMul` | the product of two matrices, if the second input is one |
| `Pow` | products, for a constant exponent from 2 to 4 |
| `ReduceL1` `ReduceL2` `ReduceMean` `ReduceSumSquare` | ReduceSum |
| `Slice` | a Gather for each axis |
| `Split` | a Slice for each part |"
}

spelling! {
    WITHOUT_LAYER, "failing-layer", ChangesRounding, without_layer,
    "The builder fails on this layer, which the target was thought to have in this form.",
    "A Conv, a pooling, a Resize, a GridSample, a Pad or a TopK is written in the way that `image-geometry`,
`pooling`, `resize`, `grid-sampler`, `missing-indexing` or `selection` has for the forms that TensorRT
is known to lack."
}

fn without_layer(cx: &Context) -> Outcome {
    match cx.standard_op() {
        "Conv" if cx.rank(0) == cx.rank(1) => (spatial::patches::RULE.apply)(cx),
        "AveragePool" | "LpPool" | "MaxPool"
            if cx.rank(0) != cx.ints("kernel_shape").map(|it| it.len() + 2) =>
        {
            Err(NotMine)
        }
        "AveragePool" | "LpPool" => (spatial::pooling::RULE.apply)(cx),
        "MaxPool" => spatial::pooling::largest_tap(cx),
        "Resize" => (spatial::resize::RULE.apply)(cx),
        "GridSample" => {
            // The rule keeps the layer for any target that has it.
            let mut without = *cx;
            let options =
                Options { target: Target::OLDEST, plugins: Plugins::Never, ..cx.options.clone() };
            without.options = &options;
            (grid_sampler::RULE.apply)(&without)
        }
        "Pad" => (definitions::indexing::RULE.apply)(cx),
        "TopK" => (data_dependent::selection::RULE.apply)(cx),
        _ => Err(NotMine),
    }
}

fn in_simpler_operators(cx: &Context) -> Outcome {
    if cx.standard_op() == "Gemm" {
        return definitions::matrix::gemm(cx);
    }
    mine_if(cx.domain.is_empty() && cx.results().all(|it| !it.is_declared))?;
    let (x, rank) = cx.b.input(0).zip(cx.rank(0)).ok_or(NotMine)?;
    if cx.op == "Split" {
        return cx.gives(parts(cx, x).ok_or(NotMine)?);
    }
    let is_real = cx.element(0).is_some_and(|it| it.is_float() || it == Element::Bfloat16);
    let computed = || Some(arithmetic(cx, x.widened(), rank)?.cast_like(x));
    let result = rearranged(cx, x, rank).or_else(|| is_real.then(computed)?);
    cx.gives([result.ok_or(NotMine)?])
}

/// The operators that only move or pick elements.
fn rearranged<'b>(cx: &Context<'b>, x: Expr<'b>, rank: usize) -> Option<Expr<'b>> {
    let b = cx.b;
    let others = || (1..cx.inputs.len()).filter_map(|position| b.input(position));
    Some(match &*cx.op {
        "Concat" if cx.inputs.len() > 2 => {
            let axis = cx.int("axis")?;
            others().fold(x, |all, next| b.join(axis, &[all, next]))
        }
        op @ ("Max" | "Min" | "Sum") if cx.inputs.len() > 2 => {
            others().fold(x, |all, next| all.binary(op, next))
        }
        "Flatten" | "Reshape" | "Squeeze" | "Unsqueeze" => {
            let known = cx.shape(0)?;
            let length = |dim: &Dim| match dim.known() {
                Some(length) => Some(b.ints(&[length])),
                None if *dim == Dim::product(known) => Some(b.volume(&x.lengths(rank))),
                None => Some(x.length(known.iter().position(|it| it == dim)?)),
            };
            let lengths: Vec<_> =
                cx.result(0)?.shape.as_deref()?.iter().map(length).collect::<Option<_>>()?;
            if lengths.is_empty() { x.reshape(b.ints(&[])) } else { reshaped(x, &lengths) }
        }
        "DepthToSpace" if rank == 4 => {
            let block = b.ints(&[cx.count("blocksize").ok()?]);
            let [batch, channels, rows, columns] = [0, 1, 2, 3].map(|axis| x.length(axis));
            let depth = channels / (block * block);
            let (inner, order) = match cx.text("mode") {
                Some("CRD") => ([depth, block, block], [0, 1, 4, 2, 5, 3]),
                _ => ([block, block, depth], [0, 3, 4, 1, 5, 2]),
            };
            let blocks = reshaped(x, &[&[batch][..], &inner, &[rows, columns]].concat());
            reshaped(blocks.transpose(&order), &[batch, depth, rows * block, columns * block])
        }
        "Slice" if cx.opset >= 10 => gathered(cx, x, rank)?,
        _ => return None,
    })
}

fn gathered<'b>(cx: &Context<'b>, x: Expr<'b>, rank: usize) -> Option<Expr<'b>> {
    let (b, starts, ends) = (cx.b, cx.b.input(1)?.long(), cx.b.input(2)?.long());
    let count = starts.length(0).fact().int()?;
    let axes = axes_from_front(&cx.list("axes", 3).or(0..count)?, rank)?;
    let steps = cx.list("steps", 4).or((0..count).map(|_| 1)).filter(|it| !it.contains(&0))?;
    let cut = |x: Expr<'b>, (position, (&axis, &step)): (usize, (&usize, &i64))| {
        let length = x.length(axis);
        let [start, end] = [starts, ends].map(|it| it.element(position).counted_from_front(length));
        let bounds = match step > 0 {
            true => [start.clamp(0, length), end.clamp(0, length)],
            false => [start.clamp(0, length - 1), end.clamp(-1, length - 1)],
        };
        let [start, end] = bounds.map(Expr::item);
        x.gather(axis as i64, b.op("Range", &[start, end, b.scalar(step)], []))
    };
    Some(axes.iter().zip(&steps).enumerate().fold(x, cut))
}

fn parts<'b>(cx: &Context<'b>, x: Expr<'b>) -> Option<Vec<Expr<'b>>> {
    let (b, axis, count) = (cx.b, cx.axis(0)?, cx.outputs.len());
    let length = |position: usize| match cx.list("split", 1) {
        List::Known(lengths) => Some(b.ints(&[*lengths.get(position)?])),
        List::Unknown => Some(b.input(1)?.element(position)),
        // The last part is cut short by the end of the axis.
        List::Omitted => Some((x.length(axis) + (count as i64 - 1)) / count as i64),
    };
    let mut end = b.ints(&[0]);
    let part = |position| {
        let start = end;
        end = start + length(position)?;
        Some(x.slice(axis as i64, start, end))
    };
    (0..count).map(part).collect()
}

/// The operators on floats. `x` has 32 bits or more.
fn arithmetic<'b>(cx: &Context<'b>, x: Expr<'b>, rank: usize) -> Option<Expr<'b>> {
    let b = cx.b;
    let operand = |position| Some(b.input(position)?.cast_like(x));
    let number = |name, default: f32| x.literal(cx.float(name).unwrap_or(default).into());
    let spatial: Vec<_> = (2..rank as i64).collect();
    let normalized = |centred: Expr<'b>, variance: Expr<'b>| {
        let [scale, bias] = [operand(1)?, operand(2)?].map(|it| it.spread(1, rank));
        Some(centred / (variance + number("epsilon", 1e-5)).unary("Sqrt") * scale + bias)
    };
    Some(match &*cx.op {
        "BatchNormalization" if cx.outputs.len() == 1 && !cx.flag("training_mode") && rank > 1 => {
            let [mean, variance] = [operand(3)?, operand(4)?].map(|it| it.spread(1, rank));
            normalized(x - mean, variance).filter(|_| cx.int("spatial") != Some(0))?
        }
        "InstanceNormalization" if rank > 2 => {
            let centred = x - x.mean(&spatial);
            normalized(centred, (centred * centred).mean(&spatial))?
        }
        "Clip" if cx.opset >= 11 => {
            let raised = operand(1).map_or(x, |least| b.select(x.less(least), least, x));
            operand(2).map_or(raised, |most| b.select(raised.greater(most), most, raised))
        }
        "LeakyRelu" => b.select(x.less(x.literal(0.0)), x * number("alpha", 0.01), x),
        "PRelu" => b.select(x.less(x.literal(0.0)), x * operand(1)?, x),
        "GlobalAveragePool" if rank > 2 => x.mean(&spatial),
        "GlobalMaxPool" if rank > 2 => x.reduce("ReduceMax", &spatial, true),
        "LogSoftmax" | "Softmax" => {
            let axis = cx.axis(if cx.opset < 13 { 1 } else { -1 })? as i64;
            let axes: Vec<_> = (axis..if cx.opset < 13 { rank as i64 } else { axis + 1 }).collect();
            let shifted = x - x.reduce("ReduceMax", &axes, true);
            let powers = shifted.unary("Exp");
            let total = powers.reduce("ReduceSum", &axes, true);
            if cx.op == "Softmax" { powers / total } else { shifted - total.unary("Log") }
        }
        "MatMul" if rank > 2 && cx.rank(1) == Some(2) => {
            let (matrix, mut lengths) = (operand(1)?, x.lengths(rank));
            let rows = reshaped(x, &[b.volume(&lengths[..rank - 1]), lengths[rank - 1]]);
            lengths[rank - 1] = matrix.length(1);
            reshaped(rows.matmul(matrix), &lengths)
        }
        "Pow" if cx.rank(1) <= Some(rank) => {
            let exponent = cx.operand(1)?;
            let whole = exponent.int().map(|it| vec![it as f64]).or(exponent.floats())?;
            let count = (2..=4).find(|&it| whole == [f64::from(it)])?;
            (1..count).fold(x, |power, _| power * x)
        }
        op @ ("ReduceL1" | "ReduceL2" | "ReduceMean" | "ReduceSumSquare") => {
            let axes = reduced_axes(cx).filter(|it| !it.is_empty())?;
            let listed: Vec<_> = axes.iter().map(|&axis| axis as i64).collect();
            let sum = |it: Expr<'b>| it.reduce("ReduceSum", &listed, cx.int("keepdims") != Some(0));
            let lengths: Vec<_> = axes.iter().map(|&axis| x.length(axis)).collect();
            match op {
                "ReduceL1" => sum(x.abs()),
                "ReduceL2" => sum(x * x).unary("Sqrt"),
                "ReduceMean" => sum(x) / b.volume(&lengths).max(1).item().cast_like(x),
                _ => sum(x * x),
            }
        }
        _ => return None,
    })
}
