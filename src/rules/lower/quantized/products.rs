//! Matrix products and convolutions of integers.

use trtmend_ir::builder::Expr;
use trtmend_ir::graph::{Attribute, Element};
use trtmend_ir::infer::Dim;
use trtmend_ir::target::Feature;

use super::BETWEEN_CONVERSIONS;
use super::conversion::{centred, dynamically_quantized, saturated};
use super::digits::{MOST_TERMS, exact_product, weighed_terms};
use crate::engine::{Context, NoPatch, Outcome, Patch, rank_of};
use crate::rules::formulas::formulas;

formulas! {
    name: "integer-product",
    grade: ChangesRounding,
    why: "TensorRT has no operators that multiply integer tensors.",
    doc: "\
The integers are multiplied in float32. Where an int32 result could pass 2^24, by the stored weights or
the length of the sums, the factors are split into digits, so that it stays exact.

A QLinearConv or QLinearMatMul that is symmetric int8 throughout becomes DequantizeLinear, the float
operator and QuantizeLinear instead, which TensorRT runs in int8.",
    "ConvInteger" => integer_convolution, "Conv";
    "MatMulInteger" => integer_matmul, "MatMul";
    "QLinearConv" => linear_convolution, "Conv, rescaled and saturated";
    "QLinearMatMul" => linear_matmul, "MatMul, rescaled and saturated";
    "com.microsoft::DynamicQuantizeMatMul" => dynamic_matmul,
        "DynamicQuantizeLinear's formula and MatMul";
    "com.microsoft::MatMulIntegerToFloat" => matmul_to_float, "MatMul, scaled";
    "com.microsoft::MatMulNBits" => packed_matmul, "MatMul with the unpacked 2, 4 or 8-bit weights";
    "com.microsoft::QGemm" => gemm, "MatMul, rescaled and saturated";
}

const IN_FLOAT: &str =
    "Integer products run in float32. Do not let TensorRT lower them to float16.";
const FEW_TERMS: &str = "A sum of dynamic length has at most 65,536 terms.";

fn in_float(output: Expr) -> Outcome {
    Ok(Patch::new([output], "now multiplies in float32").assuming(Some(IN_FLOAT)))
}

/// A parameter of the left matrix. A vector has one for each row.
fn of_rows(parameter: Expr) -> Expr {
    match parameter.fact().rank() {
        Some(1) if parameter.length(0).fact().int() == Some(1) => parameter.item(),
        Some(1) => parameter.unsqueeze(&[1]),
        _ => parameter,
    }
}

fn centred_for_product<'b>(
    [left, right]: [Expr<'b>; 2],
    [left_zero, right_zero]: [Option<Expr<'b>>; 2],
) -> [Expr<'b>; 2] {
    [centred(left, left_zero.map(|zero| of_rows(zero.widened()))), centred(right, right_zero)]
}

fn product<'b>(factors: [Expr<'b>; 2], zeros: [Option<Expr<'b>>; 2]) -> Expr<'b> {
    let [left, right] = centred_for_product(factors, zeros);
    left.matmul(right)
}

fn centred_for_convolution<'b>(
    [x, weight]: [Expr<'b>; 2],
    [zero, weight_zero]: [Option<Expr<'b>>; 2],
) -> Result<[Expr<'b>; 2], NoPatch> {
    let rank = rank_of(weight)?;
    let weight_zero = weight_zero.map(|zero| zero.widened().ravel().spread(0, rank));
    Ok([centred(x, zero), centred(weight, weight_zero)])
}

fn convolved<'b>(cx: &Context<'b>, factors: [Expr<'b>; 2]) -> Expr<'b> {
    // Winograd's and Fourier's convolutions come only near the integers.
    cx.as_standard("Conv", &factors, |_| true).unary("Round")
}

/// The int32 result of `multiply`, whose sums have so many `terms`, if that is known.
fn in_integers<'b>(
    factors: [Expr<'b>; 2],
    terms: Option<i64>,
    multiply: impl Fn([Expr<'b>; 2]) -> Expr<'b>,
) -> Outcome {
    let output = exact_product(factors, terms.unwrap_or(MOST_TERMS), multiply);
    let patch = in_float(output)?;
    Ok(if terms.is_some() {
        patch
    } else {
        patch.assuming(Some(format!("{IN_FLOAT} {FEW_TERMS}")))
    })
}

fn integer_matmul(cx: &Context) -> Outcome {
    let ([left, right], zeros) = (cx.leading()?, [2, 3].map(|it| cx.b.input(it)));
    let weighed = || match right.fact().dims()?[..] {
        [_, columns] => {
            weighed_terms(right, zeros[1], columns as usize, |it| it % columns as usize)
        }
        _ => None,
    };
    let rows = || cx.shape(1)?.get(cx.rank(1)?.saturating_sub(2))?.known();
    let terms = weighed().or_else(|| cx.shape(0)?.last()?.known()).or_else(rows);
    in_integers(centred_for_product([left, right], zeros), terms, |[left, right]| {
        left.matmul(right)
    })
}

fn integer_convolution(cx: &Context) -> Outcome {
    let ([x, weight], zeros) = (cx.leading()?, [2, 3].map(|it| cx.b.input(it)));
    let each = cx.shape(1).and_then(|shape| Dim::product(shape.get(1..)?).known());
    let weighed = || {
        let (kernels, each) = (*weight.fact().dims()?.first()? as usize, each? as usize);
        weighed_terms(weight, zeros[1], kernels, |position| position / each)
    };
    let factors = centred_for_convolution([x, weight], zeros)?;
    in_integers(factors, weighed().or(each), |factors| convolved(cx, factors))
}

/// Whether the target can run a QLinear operator in int8, from QuantizeLinear and DequantizeLinear.
fn is_symmetric(cx: &Context) -> bool {
    let is_zero = |position| {
        let zero = cx.operand(position).filter(|zero| zero.element == Some(Element::Int8));
        zero.and_then(|zero| zero.ints()).is_some_and(|values| values.iter().all(|&it| it == 0))
    };
    let is_one_scale =
        |position| cx.operand(position).and_then(|it| it.floats()).is_some_and(|it| it.len() == 1);
    let has_stored_weights =
        [3, 4].iter().all(|&it| cx.operand(it).is_some_and(|it| it.is_stored()));
    cx.options.target.has(Feature::Quantization)
        && [2, 5, 7].into_iter().all(is_zero)
        && [1, 6].into_iter().all(is_one_scale)
        && cx.element(1) == Some(Element::Float)
        && cx.rank(4) <= Some(1)
        && has_stored_weights
}

/// `compute` of the dequantized input and weights, whose scales lie along `axis`, quantized again.
fn between_conversions<'b>(
    cx: &Context<'b>,
    axis: i64,
    compute: impl FnOnce([Expr<'b>; 2]) -> Expr<'b>,
) -> Outcome {
    let ([x, x_scale, x_zero, weight, scale, zero, y_scale, y_zero], b) = (cx.leading()?, cx.b);
    b.require_opset(13);
    let x = b.op("DequantizeLinear", &[x, x_scale, x_zero], []);
    let zero = if zero.fact().dims() == scale.fact().dims() { Some(zero) } else { None };
    let inputs: Vec<_> = [weight, scale].into_iter().chain(zero).collect();
    let weight = b.op("DequantizeLinear", &inputs, [Attribute::new("axis", axis)]);
    let output = b.op("QuantizeLinear", &[compute([x, weight]), y_scale, y_zero], []);
    Ok(Patch::new([output], BETWEEN_CONVERSIONS))
}

fn linear_matmul(cx: &Context) -> Outcome {
    let [left, left_scale, left_zero, right, right_scale, right_zero, scale, zero] =
        cx.leading()?;
    if is_symmetric(cx) {
        return between_conversions(cx, rank_of(right)? as i64 - 1, |[left, right]| {
            left.matmul(right)
        });
    }
    let factor = of_rows(left_scale).float() * right_scale.float() / of_rows(scale).float();
    let steps = product([left, right], [Some(left_zero), Some(right_zero)]) * factor;
    in_float(saturated(steps, Some(of_rows(zero.widened())), zero.fact().element)?)
}

fn linear_convolution(cx: &Context) -> Outcome {
    let [x, x_scale, x_zero, weight, weight_scale, weight_zero, scale, zero] = cx.leading()?;
    let (bias, rank) = (cx.b.input(8).map(Expr::float), rank_of(weight)?);
    if is_symmetric(cx) {
        return between_conversions(cx, 0, |inputs| {
            let bias = bias.map(|bias| bias * (x_scale * weight_scale));
            cx.as_standard("Conv", &inputs.into_iter().chain(bias).collect::<Vec<_>>(), |_| true)
        });
    }
    let sums =
        convolved(cx, centred_for_convolution([x, weight], [Some(x_zero), Some(weight_zero)])?)
            .plus(bias.map(|it| it.spread(1, rank)));
    let factor = (x_scale * weight_scale / scale).ravel().spread(1, rank);
    in_float(saturated(sums * factor, Some(zero), zero.fact().element)?)
}

fn matmul_to_float(cx: &Context) -> Outcome {
    let ([left, right, left_scale, right_scale], b) = (cx.leading()?, cx.b);
    let sums = product([left, right], [b.input(4), b.input(5)]);
    in_float((sums * (left_scale * right_scale).float()).cast_like(left_scale).plus(b.input(6)))
}

fn dynamic_matmul(cx: &Context) -> Outcome {
    let ([x, right, right_scale], b) = (cx.leading()?, cx.b);
    let [left, scale, zero] = dynamically_quantized(x)?;
    in_float(
        (product([left, right], [Some(zero), b.input(3)]) * (scale * right_scale)).plus(b.input(4)),
    )
}

fn gemm<'b>(cx: &Context<'b>) -> Outcome {
    let ([left, left_scale, left_zero, right, right_scale, right_zero], b) = (cx.leading()?, cx.b);
    let turned = |x: Expr<'b>, name| if cx.flag(name) { x.float().transpose(&[1, 0]) } else { x };
    let matrices = [turned(left, "transA"), turned(right, "transB")];
    let sums =
        product(matrices, [Some(left_zero), Some(right_zero)]).plus(b.input(6).map(Expr::float));
    let factor = cx.float("alpha").unwrap_or(1.0) * left_scale * right_scale;
    in_float(match (b.input(7), b.input(8)) {
        (Some(scale), Some(zero)) => {
            saturated(sums * (factor / scale), Some(zero), zero.fact().element)?
        }
        _ => sums * factor,
    })
}

fn packed_matmul<'b>(cx: &Context<'b>) -> Outcome {
    let ([x, packed, scales], b) = (cx.leading()?, cx.b);
    let (bits, block) = (cx.int("bits").unwrap_or(4), cx.count("block_size")?);
    cx.lacks(![2, 4, 8].contains(&bits) || cx.flag("weight_prepacked"), "this packing")?;
    cx.lacks(cx.input(4).is_some(), "`g_idx`")?;
    let (rows, depth) = (cx.count("N")?, cx.count("K")?);
    let blocks = depth.saturating_add(block - 1) / block;
    let places: Vec<i64> = (0..8 / bits).map(|position| 1 << (position * bits)).collect();
    let unpacked = |bytes: Expr<'b>| {
        let shifted = bytes.cast(Element::Int32).reshape(b.ints(&[rows, -1, 1]))
            / b.ints(&places).cast(Element::Int32);
        shifted.remainder(shifted.literal(f64::from(1 << bits))).flatten(1).cast_like(x)
    };
    let of_blocks = |it: Expr<'b>| it.reshape(b.ints(&[rows, blocks, -1]));
    let zero = match b.input(3) {
        None => x.literal(f64::from(1 << (bits - 1))),
        Some(zero) if cx.element(3) == Some(Element::Uint8) => {
            of_blocks(unpacked(zero).part(1, 0, blocks))
        }
        Some(zero) => of_blocks(zero),
    };
    let weights =
        ((of_blocks(unpacked(packed)) - zero) * of_blocks(scales)).flatten(1).part(1, 0, depth);
    cx.gives([x.matmul(weights.transpose(&[1, 0])).plus(b.input(5))])
}
