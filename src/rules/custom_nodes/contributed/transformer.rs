//! The operators that ONNX Runtime's transformer optimizer writes.

use trtmend_ir::builder::Expr;
use trtmend_ir::graph::Element;

use crate::engine::{
    Context, Evidence, Example, Harm, NoPatch, Outcome, Releases, Restriction, malformed, rank_of,
};
use crate::rules::formulas::formulas;
use crate::rules::lower::definitions::attention::{
    lead, merge_heads, rotated, scores, split_heads,
};
use crate::rules::lower::definitions::normalization::{
    inverse_root_mean_square, layer_norm, statistics,
};

formulas! {
    name: "onnxruntime-transformer",
    grade: ChangesRounding,
    why: "Only ONNX Runtime knows this fused part of a transformer.",
    doc: "Shared cache buffers, packed inputs and rotation inside Attention are declined.",
    also: [MORE_THAN_PLAIN_HEADS],
    "com.microsoft::Attention" => attention, "the projection, MatMul, Softmax and MatMul";
    "com.microsoft::EmbedLayerNormalization" => embed, "Gathers and LayerNormalization";
    "com.microsoft::MultiHeadAttention" => multi_head_attention, "MatMul, Softmax and MatMul";
    "com.microsoft::RotaryEmbedding" => rotary_embedding, "products with the cosines and sines";
    "com.microsoft::SkipLayerNormalization" => skip_layer_norm, "Add and LayerNormalization";
    "com.microsoft::SkipSimplifiedLayerNormalization" => skip_rms_norm,
        "Add, and the mean of the squares";
}

const MORE_THAN_PLAIN_HEADS: Restriction = Restriction {
    name: "multi-head-extras",
    ops: &["com.microsoft::MultiHeadAttention"],
    applies: |cx| {
        let has_extras = (3..cx.inputs.len()).any(|it| it != 5 && cx.input(it).is_some());
        has_extras || cx.outputs.len() > 1 || cx.rank(1) != Some(3) || cx.input(0) == cx.input(1)
    },
    harm: Harm::Rejected {
        cause: "the target's MultiHeadAttention takes three 3-D inputs and a bias on the scores, and no more",
        remedy: "Export it as MatMul and Softmax.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (float[1, 2, 16] x) => (float[1, 2, 16] y) {
    y = com.microsoft.MultiHeadAttention <num_heads = 1> (x, x, x)
}",
    },
};

fn epsilon(cx: &Context) -> f32 {
    cx.float("epsilon").unwrap_or(1e-12)
}

fn skip_layer_norm(cx: &Context) -> Outcome {
    let [x, skip, scale] = cx.leading()?;
    let sum = (x + skip).plus(cx.b.input(4));
    let [mean, inverse] = statistics(sum, &[-1], epsilon(cx));
    cx.gives([layer_norm(cx, sum, (scale, cx.b.input(3)), 1, epsilon(cx)), mean, inverse, sum])
}

fn skip_rms_norm(cx: &Context) -> Outcome {
    let [x, skip, scale] = cx.leading()?;
    let sum = (x + skip).plus(cx.b.input(3));
    let inverse = inverse_root_mean_square(sum.widened(), &[-1], epsilon(cx));
    let no_mean = inverse.literal(0.0).expand(inverse.shape());
    cx.gives([(sum.widened() * inverse).cast_like(x) * scale, no_mean, inverse, sum])
}

fn embed(cx: &Context) -> Outcome {
    let (b, ids) = (cx.b, cx.required(0)?);
    cx.ignore(["mask_index_type"]);
    let positions = b.input(8).unwrap_or_else(|| ids.length(1).range());
    let segments = b.input(4).zip(b.input(1)).map(|(table, ids)| table.gather(0, ids));
    let sum =
        (cx.required(2)?.gather(0, ids) + cx.required(3)?.gather(0, positions)).plus(segments);
    let output = layer_norm(cx, sum, (cx.required(5)?, b.input(6)), 1, epsilon(cx));
    let lengths = b.input(7).map_or_else(
        || b.scalar(0).expand(ids.length(0)),
        |mask| mask.long().equal(1).long().sum(1),
    );
    cx.gives([output, lengths.cast(Element::Int32), sum])
}

fn attention(cx: &Context) -> Outcome {
    let ([x, weights], b, heads) = (cx.leading()?, cx.b, cx.count("num_heads")?);
    cx.lacks(cx.flag("do_rotary"), "`do_rotary`")?;
    cx.ignore(["rotary_embedding_dim"]);
    cx.lacks(cx.flag("past_present_share_buffer"), "a shared cache buffer")?;
    let packed = x.matmul(weights).plus(b.input(2));
    let widths = match cx.ints("qkv_hidden_sizes") {
        Some(&[query, key, value]) => [query, key, value].map(|width| b.ints(&[width])),
        Some(_) => return Err(malformed("it needs three `qkv_hidden_sizes`")),
        None => [weights.length(1) / 3; 3],
    };
    let mut start = b.ints(&[0]);
    let projections = widths.map(|width| {
        let first = start;
        start = first + width;
        split_heads(packed.slice(2, first, start), heads)
    });
    let past = [0, 1].map(|half| Some(b.input(4)?.gather(0, b.scalar(half))));
    let [output, key, value] = attend(cx, projections, past, b.input(3))?;
    cx.gives([output, b.stack(0, &[key, value])])
}

fn multi_head_attention(cx: &Context) -> Outcome {
    let (b, heads) = (cx.b, cx.count("num_heads")?);
    cx.lacks(cx.input(2).is_none(), "packed inputs")?;
    cx.lacks(cx.input(8).or(cx.input(9)).is_some(), "a shared cache buffer")?;
    let mut projections = cx.leading::<3>()?;
    let mut start = b.ints(&[0]);
    for x in &mut projections {
        if rank_of(*x)? == 3 {
            let first = start;
            start = first + x.length(2);
            *x = split_heads(x.plus(b.input(3).map(|bias| bias.slice(0, first, start))), heads);
        }
    }
    cx.lacks(cx.needs(3), "its fourth output")?;
    cx.gives(attend(cx, projections, [b.input(6), b.input(7)], b.input(4))?)
}

/// The output, and the keys and values with their past.
fn attend<'b>(
    cx: &Context<'b>,
    [query, key, value]: [Expr<'b>; 3],
    [past_key, past_value]: [Option<Expr<'b>>; 2],
    mask: Option<Expr<'b>>,
) -> Result<[Expr<'b>; 3], NoPatch> {
    let b = cx.b;
    let cached = |x, past: Option<_>| past.map_or(x, |past| b.join(2, &[past, x]));
    let (key, value) = (cached(key, past_key), cached(value, past_value));
    let mut scores =
        scores(query, key, cx.float("scale").filter(|&scale| scale != 0.0)).plus(b.input(5));
    let filler = cx.float("mask_filter_value").unwrap_or(-10000.0);
    if let Some(mask) = mask {
        let filler = scores.literal(filler.into());
        scores = scores + b.select(is_seen(cx, mask.long(), key)?, scores.literal(0.0), filler);
    }
    if cx.flag("unidirectional") {
        let is_later =
            lead(scores, past_key.map_or_else(|| b.scalar(0), |past| past.length(2))).greater(0);
        // A single query sees every key.
        let is_hidden = is_later.and(query.length(2).greater(1));
        scores = b.select(is_hidden, scores.literal(f64::NEG_INFINITY), scores);
    }
    Ok([merge_heads(scores.softmax("Softmax").matmul(value)), key, value])
}

fn is_seen<'b>(cx: &Context, mask: Expr<'b>, key: Expr<'b>) -> Result<Expr<'b>, NoPatch> {
    let (b, rank) = (mask.builder, rank_of(mask)?);
    cx.lacks(!(1..=3).contains(&rank), "a mask of this rank")?;
    if rank > 1 {
        return Ok(mask.greater(0).unsqueeze(&[1, 2][..4 - rank]));
    }
    // Each sequence's end and then, if the mask is twice as long, each one's start.
    let (batch, positions) = (key.length(0), key.length(2).range());
    let bounds = b.concat(&[mask, b.scalar(0).expand(batch)]);
    let [ends, starts] =
        [0, 1].map(|half| bounds.slice(0, batch * half, batch * (half + 1)).spread(0, 4));
    Ok(positions.less(ends).and(positions.at_least(starts)))
}

fn rotary_embedding(cx: &Context) -> Outcome {
    let [input, ids, cos, sin] = cx.leading()?;
    cx.lacks(cx.flag("is_packed_batching"), "packed batches")?;
    cx.lacks(cx.float("scale").is_some_and(|scale| scale != 1.0), "a scale")?;
    let is_packed = rank_of(input)? == 3;
    let heads = cx
        .count("num_heads")
        .or_else(|missing| (input.length(2) / (cos.length(1) * 2)).fact().int().ok_or(missing));
    let ids = match rank_of(ids)? {
        2 => ids,
        _ => (input.length(if is_packed { 1 } else { 2 }).range() + ids).unsqueeze(&[0]),
    };
    let heads = if is_packed { Some(heads?) } else { None };
    cx.gives([rotated(cx, input, heads, [cos, sin].map(|cache| cache.gather(0, ids)))])
}
