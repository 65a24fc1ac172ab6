//! The nodes that Autoware's exporters write for its TensorRT plugins.

use trtmend_contract::Kind;
use trtmend_ir::builder::Expr;
use trtmend_ir::graph::Attribute;
use trtmend_ir::graph::Element::Int32;
use trtmend_operators::{
    fixed_shape_unique_all, segment_reduce, sort, sparse_conv, sparse_sites, sparse_table,
};

use super::layer::{Layer, as_volume, from_volume, operands};
use crate::engine::{Context, NoPatch, Outcome, Patch, malformed};
use crate::rules::custom_nodes::{call, cut_to};
use crate::rules::formulas::formulas;

formulas! {
    name: "autoware-operator",
    grade: ChangesRounding,
    why: "This node needs Autoware's plugins, and with them spconv's C++ library.",
    doc: "\
The rest of such a model reads a layer's sites, so they keep their length, which depends on the data.
They come in ascending order, where spconv's have none. Int8 layers are declined.",
    "autoware::GetIndicePairsImplicitGemm" => |cx| forward_pairs(cx), "SparseSites and SparseTable";
    "autoware::ImplicitGemm" => |cx| implicit_gemm(cx), "SparseConv";
    "autoware::GetIndicePairs" => |cx| listed_pairs(cx), "SparseSites and SparseTable";
    "autoware::IndiceConv" => |cx| listed_product(cx), "ScatterND and SparseConv";
    "autoware::Argsort" => |cx| argsort(cx), "Sort";
    "autoware::SegmentCSR" => |cx| segment(cx), "SegmentReduce";
    "autoware::CustomUnique" => |cx| unique(cx), "FixedShapeUniqueAll";
}

struct Sites<'b> {
    layer: Layer,
    inputs: Expr<'b>,
    outputs: Expr<'b>,
    /// The outputs, with as many columns as the node's input.
    given: Expr<'b>,
}

impl<'b> Sites<'b> {
    fn of(cx: &Context<'b>) -> Result<Self, NoPatch> {
        cx.ignore(["algo", "is_train", "do_sort"]);
        let names = ["spatial_shape", "ksize", "out_padding", "transpose"];
        let layer = Layer::read(cx, cx.count("batch_size")?, names).map_err(|it| malformed(&it))?;
        let (given, axes) = (cx.required(0)?, cx.ints(names[0]).map_or(3, <[_]>::len));
        let inputs = as_volume(given, axes);
        if layer.is_submanifold {
            return Ok(Self { layer, inputs, outputs: inputs, given });
        }
        cx.need_data_dependent_shapes()?;
        let room = layer.room(inputs.length(0), layer.spread([1; 3]));
        let (found, _) = call(&sparse_sites::OPERATOR, &[inputs, room], layer.sites(), cx)?;
        let outputs = cut_to(cx, found[0], 0, found[1]);
        Ok(Self { layer, inputs, outputs, given: from_volume(outputs, axes) })
    }

    fn count(&self) -> Expr<'b> {
        self.outputs.length(0).item().cast(Int32)
    }
}

fn forward_pairs<'b>(cx: &Context<'b>) -> Outcome {
    let sites = Sites::of(cx)?;
    let is_wanted = |position| cx.output(position).is_some_and(|it| cx.is_model_output(it));
    cx.lacks(is_wanted(2) || is_wanted(3), "masks that the model returns")?;
    let (table, what) = call(
        &sparse_table::OPERATOR,
        &[sites.inputs, sites.outputs],
        sites.layer.table(false),
        cx,
    )?;
    // The masks and their order only speed up spconv's product, and ours does not read them.
    let order = sites.outputs.length(0).range().cast(Int32);
    let outputs = [sites.given, table[0], order.unsqueeze(&[1]), order, sites.count()];
    Ok(Patch::new(outputs.into_iter().take(cx.outputs.len()), what))
}

/// For each tap, each input row and the output row that it goes to, or two of -1.
fn listed_pairs<'b>(cx: &Context<'b>) -> Outcome {
    let (sites, b) = (Sites::of(cx)?, cx.b);
    let (table, what) =
        call(&sparse_table::OPERATOR, &[sites.outputs, sites.inputs], sites.layer.table(true), cx)?;
    let (targets, rows) = (table[0], sites.inputs.length(0).range().cast(Int32));
    let is_pair = targets.greater(b.scalar(-1).cast(Int32));
    let pairs = b.stack(0, &[b.select(is_pair, rows, targets), targets]);
    let outputs = [sites.given, pairs, is_pair.cast(Int32).sum(1), sites.count()];
    let is_wanted = cx.output(1).is_some_and(|it| cx.is_model_output(it));
    cx.lacks(is_wanted, "pairs that the model returns")?;
    Ok(Patch::new(outputs.into_iter().take(cx.outputs.len()), what))
}

fn listed_product<'b>(cx: &Context<'b>) -> Outcome {
    let ([features, weight, pairs, _, count], b) = (cx.leading()?, cx.b);
    let [sources, targets] = [0, 1].map(|it| pairs.gather(0, b.scalar(it)));
    let rows =
        if cx.flag("is_subm") { features.length(0) } else { count.long().reshape(b.ints(&[1])) };
    let (taps, targets) = (targets.length(0), targets.long());
    let places =
        b.select(targets.less(0), taps * rows, taps.range().unsqueeze(&[1]) * rows + targets);
    let table = b.ints(&[-1]).cast(Int32).expand(taps * rows + 1).place(places, sources);
    let (output, what) = product(
        cx,
        features,
        table.before(0, taps * rows).shaped(&[taps, rows]),
        weight,
        None,
        false,
    )?;
    Ok(Patch::new([output], what))
}

fn implicit_gemm<'b>(cx: &Context<'b>) -> Outcome {
    let ([features, weight, table], b) = (cx.leading()?, cx.b);
    // The scales are for int8, whose types SparseConv does not take.
    cx.ignore([
        "is_train",
        "is_subm",
        "fp32_accum",
        "act_alpha",
        "act_beta",
        "output_scale",
        "output_add_scale",
    ]);
    let activation = cx.int("act_type").unwrap_or(0);
    let (output, what) = product(cx, features, table, weight, b.input(5), activation == 1)?;
    let output = match activation {
        0 | 1 => output,
        2 => output.unary("Sigmoid"),
        3 => b.op(
            "LeakyRelu",
            &[output],
            [Attribute::new("alpha", cx.float("act_alpha").unwrap_or(0.0))],
        ),
        _ => return Err(malformed("its `act_type` is not 0 to 3")),
    };
    Ok(Patch::new([output], what))
}

fn product<'b>(
    cx: &Context<'b>,
    features: Expr<'b>,
    table: Expr<'b>,
    weight: Expr<'b>,
    bias: Option<Expr<'b>>,
    has_relu: bool,
) -> Result<(Expr<'b>, String), NoPatch> {
    let inputs = operands(features, table, weight, bias)
        .ok_or_else(|| malformed("its filters have no static shape"))?;
    let relu = (sparse_conv::Settings::NAMES.relu, i64::from(has_relu).into());
    call(&sparse_conv::OPERATOR, &inputs, [relu], cx).map(|(outputs, what)| (outputs[0], what))
}

fn argsort<'b>(cx: &Context<'b>) -> Outcome {
    let (outputs, what) = call(&sort::OPERATOR, &[cx.required(0)?.unsqueeze(&[0])], [], cx)?;
    Ok(Patch::new([outputs[1].squeeze(&[0]).long()], what))
}

fn segment<'b>(cx: &Context<'b>) -> Outcome {
    let word = cx.text("reduce").map(|it| if it == "sum" { "add" } else { it });
    let reduction = word.and_then(|it| Kind::Choice(segment_reduce::Reduction::WORDS).choice(it));
    let reduction =
        reduction.ok_or_else(|| malformed("its `reduce` is not sum, mean, max or min"))?;
    let reduction = (segment_reduce::Settings::NAMES.reduction, reduction.into());
    let (outputs, what) = call(&segment_reduce::OPERATOR, &cx.leading::<2>()?, [reduction], cx)?;
    Ok(Patch::new(outputs, what))
}

fn unique<'b>(cx: &Context<'b>) -> Outcome {
    cx.need_data_dependent_shapes()?;
    let (found, what) =
        call(&fixed_shape_unique_all::OPERATOR, &[cx.required(0)?.unsqueeze(&[1])], [], cx)?;
    let kept = found[1].unary("NonZero").squeeze(&[0]);
    let outputs = [
        found[0].squeeze(&[1]).gather(0, kept),
        found[2].long(),
        found[3].long().gather(0, kept),
        kept.length(0).item(),
    ];
    Ok(Patch::new(outputs.into_iter().take(cx.outputs.len()), what))
}
