//! Operators whose every step builds on the one before.

use trtmend_ir::builder::Expr;
use trtmend_ir::graph::Attribute;

use super::attention::{merge_heads, repeat_heads, split_heads};
use super::elementwise::{log1p, swish};
use crate::engine::{Context, Outcome, axis_of, malformed};
use crate::rules::formulas::formulas;

formulas! {
    name: "missing-recurrence",
    grade: ChangesRounding,
    why: "The target lacks this running total or recurrence.",
    doc: "A running total takes log2(length) passes: unrolled on a static axis, and as a Loop on a dynamic one.",
    "CausalConvWithState" => causal_convolution, "a depthwise Conv over the state and the input";
    "CumProd" => |cx| running(cx, 1.0, |a, b| a * b), "a running product";
    "CumSum" => |cx| running(cx, 0.0, |a, b| a + b), "a running sum";
    "LinearAttention" => linear_attention, "a Loop over the tokens";
    "LogCumSumExp" => |cx| running(cx, f64::NEG_INFINITY, log_add_exp), "a running `logaddexp`";
}

fn running(
    cx: &Context,
    neutral: f64,
    combine: for<'b> fn(Expr<'b>, Expr<'b>) -> Expr<'b>,
) -> Outcome {
    let (b, (_, rank)) = (cx.b, cx.ranked()?);
    let axis = axis_of(cx.constant(1, "axis")?.or(cx.int("axis")).unwrap_or(0), rank)?;
    cx.maps(|x| {
        let flip = |it| if cx.flag("reverse") { Expr::reversed(it, axis as i64) } else { it };
        let mut x = flip(x);
        if cx.flag("exclusive") {
            let earlier = x.length(axis).range() - 1;
            let shifted = x.gather(axis as i64, earlier.max(0));
            x = b.select(earlier.less(0).spread(axis, rank), x.literal(neutral), shifted);
        }
        flip(x.running(axis, rank, combine))
    })
}

fn log_add_exp<'b>(a: Expr<'b>, b: Expr<'b>) -> Expr<'b> {
    // Two equal infinities have no difference.
    let gap = a.builder.select(a.equal(b), a.literal(0.0), (a - b).abs());
    a.max(b) + log1p((-gap).unary("Exp"))
}

fn causal_convolution(cx: &Context) -> Outcome {
    let ([input, weight], b) = (cx.leading()?, cx.b);
    let channels = weight.length(0).fact().int();
    let channels =
        channels.ok_or_else(|| malformed("its weight has no static number of channels"))?;
    let dilation = cx.int("dilation").unwrap_or(1);
    let whole = match b.input(3) {
        Some(state) => b.join(2, &[state, input]),
        None => input.padded((2, 3), [(weight.length(2) - 1) * dilation, b.ints(&[0])], 0.0),
    };
    let inputs: Vec<_> = [whole, weight].into_iter().chain(b.input(2)).collect();
    let attributes =
        [Attribute::new("group", channels), Attribute::new("dilations", &[dilation][..])];
    let output = b.op("Conv", &inputs, attributes);
    let is_plain = cx.text("activation").is_none_or(|name| name == "none");
    let state = whole.onwards(2, input.length(2));
    cx.gives([if is_plain { output } else { swish(output, 1.0) }, state])
}

fn linear_attention<'b>(cx: &Context<'b>) -> Outcome {
    let ([query, key, value], b) = (cx.leading()?, cx.b);
    let (query_heads, key_heads) = (cx.count("q_num_heads")?, cx.count("kv_num_heads")?);
    let heads = cx.count("v_num_heads").unwrap_or(key_heads);
    let q = split_heads(query.float(), query_heads);
    let q = if heads > query_heads { repeat_heads(q, b.ints(&[heads])) } else { q };
    let k = repeat_heads(split_heads(key.float(), key_heads), b.ints(&[heads]));
    let v = split_heads(value.float(), heads);
    let update_rule = cx.text("update_rule").unwrap_or("gated_delta");
    let used = |position, word: &str| b.input(position).filter(|_| update_rule.contains(word));
    let decay = used(4, "gated").map(|it| split_heads(it.float(), heads).unary("Exp"));
    let rate = used(5, "delta").map(|it| it.float().transpose(&[0, 2, 1]).unsqueeze(&[3]));
    let shape = b.concat(&[k.length(0), k.length(1), k.length(3), v.length(3)]);
    let initial = b.input(3).map_or_else(|| b.scalar(0.0).expand(shape), Expr::float);

    let ([state], [outputs, states]) = b.repeat(k.length(2).item(), [initial], |token, [state]| {
        let row = |it: Expr<'b>| it.gather(2, token).unsqueeze(&[2]);
        let column = |it: Expr<'b>| it.gather(2, token).unsqueeze(&[3]);
        let state = decay.map_or(state, |decay| state * column(decay));
        let update = rate.map_or(row(v), |rate| row(rate) * (row(v) - row(k).matmul(state)));
        let state = state + column(k) * update;
        ([state], [row(q).matmul(repeat_heads(state, q.length(1))).squeeze(&[2]), state])
    });
    let scale = cx.float("scale").filter(|&scale| scale != 0.0);
    let scale = scale.map_or_else(|| 1.0 / k.length(3).float().unary("Sqrt"), |it| b.scalar(it));
    let output = merge_heads(outputs.transpose(&[1, 2, 0, 3])) * scale;
    let like_state = |it: Expr<'b>| it.cast_like(b.input(3).unwrap_or(query));
    cx.gives([output.cast_like(query), like_state(state), like_state(states.moved(0, 1, 5))])
}
