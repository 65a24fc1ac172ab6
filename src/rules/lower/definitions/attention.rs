//! Attention and rotary positions. Heads are laid out as (batch, heads, tokens, size).

use trtmend_ir::builder::Expr;
use trtmend_ir::graph::Element;
use trtmend_ir::infer::{Dim, InferredNode};

use crate::engine::{
    Context, Evidence, Example, Harm, NoPatch, Outcome, Releases, Restriction, rank_of,
};
use crate::rules::formulas::formulas;

formulas! {
    name: "attention",
    grade: ChangesRounding,
    why: "The target lacks this form of attention.",
    doc: "\
TensorRT's Attention layer builds only where it has a fused kernel. It is kept for 16-bit heads of
size 16 to 256, and for plain 3-D inputs, as long as there is no cache, soft cap, window or second
output. TensorRT may still fuse what the other forms become.",
    also: [NO_KERNEL, SHARED_ROTARY_TABLES],
    "Attention" => attention, "MatMul, Softmax and MatMul";
    "RotaryEmbedding" => rotary_embedding, "products with the cosines and sines";
}

const NO_KERNEL: Restriction = Restriction {
    name: "attention-form",
    ops: &["Attention"],
    applies: |cx| !has_fused_kernel(cx),
    harm: Harm::Rejected {
        cause: "TensorRT has no kernel for this form of Attention",
        remedy: "Export it as MatMul and Softmax.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 23,
        graph: r"
g (float[1, 1, 2, 4] q, float[1, 1, 2, 4] k) => (float[1, 1, 2, 4] y) {
    y = Attention <softcap = 2.0> (q, k, k)
}",
    },
};

const SHARED_ROTARY_TABLES: Restriction = Restriction {
    name: "shared-rotary-tables",
    ops: &["RotaryEmbedding"],
    applies: |cx| {
        let is_one =
            |position| cx.shape(position).and_then(<[Dim]>::first).is_some_and(|it| it.is(1));
        cx.input(3).is_none() && is_one(1) && !is_one(0)
    },
    harm: Harm::Rejected {
        cause: "TensorRT does not broadcast its cosines and sines over the batch",
        remedy: "Expand them to the batch first.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 23,
        graph: r"
g (float[2, 1, 1, 2] x, float[1, 1, 1] cos, float[1, 1, 1] sin) => (float[2, 1, 1, 2] y) {
    y = RotaryEmbedding(x, cos, sin)
}",
    },
};

fn has_fused_kernel(node: &InferredNode) -> bool {
    let (Some(query), Some(key), Some(value)) = (node.shape(0), node.shape(1), node.shape(2))
    else {
        return false;
    };
    let (Some([tokens, width]), Some([keys, key_width])) = (query.last_chunk(), key.last_chunk())
    else {
        return false;
    };
    let (is_causal, mask) = (node.flag("is_causal"), node.shape(3).and_then(<[Dim]>::last));
    let is_packed = query.len() == 3;
    let heads = if is_packed { node.int("q_num_heads").unwrap_or(1) } else { 1 };
    let fits_kernel = matches!(node.element(0), Some(Element::Float16 | Element::Bfloat16))
        && width.divide_length(heads).known().is_some_and(|size| (16..=256).contains(&size));
    let is_plain = is_packed && width == key_width && !is_causal && node.input(3).is_none();
    let has_extras = node.outputs.len() > 1
        || node.inputs.iter().skip(4).any(Option::is_some)
        || node.float("softcap").is_some_and(|cap| cap != 0.0)
        || node.attribute("softmax_precision").is_some()
        || WINDOWS.iter().any(|name| node.int(name) >= Some(0))
        || is_causal && (node.input(3).is_some() || tokens != keys)
        || mask.is_some_and(|mask| (mask - keys).known().is_some_and(|gap| gap != 0));
    // TensorRT-RTX crashes if the query is also the key.
    (fits_kernel || is_plain)
        && !has_extras
        && value.last() == Some(key_width)
        && node.input(0) != node.input(1)
}

const WINDOWS: [&str; 2] = ["left_window_size", "right_window_size"];

/// From (batch, tokens, heads * size).
pub fn split_heads(x: Expr, heads: i64) -> Expr {
    let heads = x.builder.ints(&[heads]);
    x.shaped(&[x.length(0), x.length(1), heads, x.length(2) / heads]).transpose(&[0, 2, 1, 3])
}

pub fn merge_heads(x: Expr) -> Expr {
    x.transpose(&[0, 2, 1, 3]).shaped(&[x.length(0), x.length(2), x.length(1) * x.length(3)])
}

/// Each head repeated in place, to make `heads` of them.
pub fn repeat_heads<'b>(x: Expr<'b>, heads: Expr<'b>) -> Expr<'b> {
    let given = x.length(1);
    match (heads - given).fact().int() {
        Some(0) => x,
        _ => x.gather(1, heads.range() / (heads / given)),
    }
}

/// Each query's product with each key, times `scale` or over the root of their size.
pub fn scores<'b>(query: Expr<'b>, key: Expr<'b>, scale: Option<f32>) -> Expr<'b> {
    let usual = || 1.0 / query.length(3).float().unary("Sqrt");
    // Scaling both sides first keeps 16-bit products in range.
    let root = scale
        .map_or_else(usual, |it| query.builder.scalar(it.abs()))
        .unary("Sqrt")
        .cast_like(query);
    let signed = if scale.is_some_and(|it| it < 0.0) { -root } else { root };
    (query * signed).matmul((repeat_heads(key, query.length(1)) * root).transpose(&[0, 1, 3, 2]))
}

/// How far each key lies after each query, when `earlier` keys precede the first query.
pub fn lead<'b>(scores: Expr<'b>, earlier: Expr<'b>) -> Expr<'b> {
    scores.length(3).range() - (scores.positions(2, 4) + earlier)
}

fn attention(cx: &Context) -> Outcome {
    let ([query, key, value], b) = (cx.leading()?, cx.b);
    let is_packed = rank_of(query)? == 3;
    let heads =
        |x, name| Ok::<_, NoPatch>(if is_packed { split_heads(x, cx.count(name)?) } else { x });
    let cached = |x, position| b.input(position).map_or(x, |past| b.join(2, &[past, x]));
    let query = heads(query, "q_num_heads")?;
    let key = cached(heads(key, "kv_num_heads")?, 4);
    let value = cached(heads(value, "kv_num_heads")?, 5);

    let raw = scores(query, key, cx.float("scale"));
    let cap = cx.float("softcap").filter(|&cap| cap > 0.0).map(|cap| raw.literal(cap.into()));
    let capped = cap.map_or(raw, |cap| (raw / cap).unary("Tanh") * cap);
    let bias = bias(cx, raw);
    let biased = capped.plus(bias);
    let precision = cx.int("softmax_precision").and_then(Element::from_code);
    let mut weights =
        precision.map_or(biased, |it| biased.cast(it)).softmax("Softmax").cast_like(raw);
    // Only these can hide every key from a query.
    if let Some(bias) =
        bias.filter(|_| cx.input(3).or(cx.input(6)).is_some() || cx.int(WINDOWS[0]) >= Some(0))
    {
        let sees_nothing =
            bias.reduce("ReduceMax", &[-1], true).equal(raw.literal(f64::NEG_INFINITY));
        weights = b.select(sees_nothing, raw.literal(0.0), weights);
    }
    let output =
        weights.cast_like(value).matmul(repeat_heads(value, query.length(1))).cast_like(query);
    let shown = match cx.int("qk_matmul_output_mode") {
        Some(1) => capped,
        Some(2) => biased,
        Some(3) => weights,
        _ => raw,
    };
    cx.gives([if is_packed { merge_heads(output) } else { output }, key, value, shown])
}

/// What the mask, the causal order, the windows and the padding add to the scores.
fn bias<'b>(cx: &Context<'b>, scores: Expr<'b>) -> Option<Expr<'b>> {
    let (b, keys) = (cx.b, scores.length(3));
    let hide_unless =
        |is_seen| b.select(is_seen, scores.literal(0.0), scores.literal(f64::NEG_INFINITY));
    let mask = b.input(3).map(|mask| {
        let mask = if mask.fact().element == Some(Element::Bool) {
            hide_unless(mask)
        } else {
            mask.cast_like(scores)
        };
        // From opset 24 a short mask hides the keys that it does not reach.
        match mask.fact().rank().filter(|&rank| rank > 0 && cx.opset >= 24) {
            Some(rank) => mask.padded(
                (rank - 1, rank),
                [b.ints(&[0]), keys - mask.length(rank - 1)],
                f64::NEG_INFINITY,
            ),
            None => mask,
        }
    });
    let counts = b.input(6).map(|counts| counts.spread(0, 4));
    let earlier = b.input(4).map(|past| past.length(2)).or(counts.map(|it| it - scores.length(2)));
    let lead = lead(scores, earlier.unwrap_or_else(|| b.scalar(0)));
    let [left, right] = WINDOWS.map(|name| cx.int(name).filter(|&size| size >= 0));
    let limits = [
        (if cx.flag("is_causal") { Some(0) } else { right }).map(|most| lead.at_most(most)),
        left.map(|size| lead.at_least(-size)),
        counts.map(|counts| keys.range().less(counts)),
    ];
    let order = limits.into_iter().flatten().reduce(Expr::and).map(hide_unless);
    mask.map(|mask| mask.plus(order)).or(order)
}

fn rotary_embedding(cx: &Context) -> Outcome {
    let [input, cos, sin] = cx.leading()?;
    let heads = if rank_of(input)? == 3 { Some(cx.count("num_heads")?) } else { None };
    let angles = [cos, sin].map(|cache| cx.b.input(3).map_or(cache, |ids| cache.gather(0, ids)));
    cx.gives([rotated(cx, input, heads, angles)])
}

/// Turns pairs of each head's first elements. `cos` and `sin` are (batch, tokens, pairs).
pub fn rotated<'b>(
    cx: &Context<'b>,
    input: Expr<'b>,
    packed_heads: Option<i64>,
    [cos, sin]: [Expr<'b>; 2],
) -> Expr<'b> {
    let (b, x) = (cx.b, packed_heads.map_or(input, |heads| split_heads(input, heads)));
    let width = cx.count("rotary_embedding_dim").map_or_else(|_| x.length(3), |it| b.ints(&[it]));
    let (zero, pairs) = (b.ints(&[0]), width / 2);
    let [cos, sin] = [cos, sin].map(|it| it.slice(2, zero, pairs).unsqueeze(&[1]));
    let is_interleaved = cx.flag("interleaved");
    let [first, second] = match is_interleaved {
        true => [0, 1].map(|start| x.strided(3, b.ints(&[start]), width, 2)),
        false => [x.slice(3, zero, pairs), x.slice(3, pairs, width)],
    };
    let turned = [first * cos - second * sin, first * sin + second * cos];
    let turned = match is_interleaved {
        true => b.stack(4, &turned).shaped(&[x.shape().part(0, 0, 3), width]),
        false => b.join(3, &turned),
    };
    let output = match (x.length(3) - width).fact().int() {
        Some(0) => turned,
        _ => b.join(3, &[turned, x.onwards(3, width)]),
    };
    if packed_heads.is_some() { merge_heads(output) } else { output }
}
