//! ONNX Runtime's fused and contributed operators, other than those of transformers.

use trtmend_ir::builder::Expr;
use trtmend_ir::graph::Attribute;

use crate::engine::{Context, NoPatch, Outcome, channels_first, malformed, rank_of};
use crate::rules::formulas::formulas;
use crate::rules::lower::definitions::elementwise::{gelu, swish};
use crate::rules::lower::definitions::normalization::standardized_groups;

formulas! {
    name: "onnxruntime-operator",
    grade: ChangesRounding,
    why: "Only ONNX Runtime knows this operator.",
    doc: "What its optimizer fused is taken apart again, and TensorRT fuses it in its own way.",
    "com.microsoft::BiasAdd" => |cx| cx.becomes(|[x, bias, skip]| x + bias + skip), "Add";
    "com.microsoft::BiasGelu" | "com.microsoft::Gelu" => |cx| biased_gelu(cx, false),
        "Add and Erf";
    "com.microsoft::BiasSplitGelu" => split_gelu, "one half times the Gelu of the other";
    "com.microsoft::CDist" => distances, "sums of squared differences";
    "com.microsoft::ExpandDims" => expand_dims, "Unsqueeze";
    "com.microsoft::FastGelu" => |cx| biased_gelu(cx, true), "Add and Tanh";
    "com.microsoft::FusedConv" => convolution, "Conv, Add and the activation";
    "com.microsoft::FusedGemm" => gemm, "Gemm and the activation";
    "com.microsoft::FusedMatMul" | "com.microsoft::TransposeMatMul" => matmul,
        "Transpose, MatMul and Mul";
    "com.microsoft::GatherND" | "com.microsoft::Range" | "com.microsoft::Trilu" => namesake,
        "the standard operator";
    "com.microsoft::GroupNorm" => group_norm, "means";
    "com.microsoft::NhwcConv" => channels_last_convolution, "Conv between Transposes";
    "com.microsoft::QuickGelu" => quick_gelu, "`x * Sigmoid(alpha * x)`";
}

fn namesake(cx: &Context) -> Outcome {
    let mut inputs: Vec<_> = (0..3).map_while(|position| cx.b.input(position)).collect();
    match (&*cx.op, &mut inputs[..]) {
        ("GatherND", [_, indices]) => *indices = indices.long(),
        ("Range", [start, _]) => {
            let step = start.literal(1.0);
            inputs.push(step);
        }
        _ => {}
    }
    cx.gives([cx.as_standard(&cx.op, &inputs, |_| true)])
}

fn biased_gelu(cx: &Context, is_approximate: bool) -> Outcome {
    cx.gives([gelu(cx.required(0)?.plus(cx.b.input(1)), is_approximate)])
}

fn quick_gelu(cx: &Context) -> Outcome {
    cx.maps(|x| swish(x, cx.float("alpha").unwrap_or(1.702)))
}

fn split_gelu(cx: &Context) -> Outcome {
    let [x, bias] = cx.leading()?;
    let (sum, half) = (x + bias, bias.length(0) / 2);
    cx.gives([sum.before(-1, half) * gelu(sum.onwards(-1, half), false)])
}

fn distances(cx: &Context) -> Outcome {
    let [rows, columns] = cx.leading()?;
    let metric = cx.text("metric").unwrap_or("sqeuclidean");
    cx.lacks(!metric.ends_with("euclidean") || metric == "seuclidean", "this metric")?;
    let gaps = rows.unsqueeze(&[1]) - columns;
    let squares = (gaps * gaps).sum(2);
    cx.gives([if metric == "euclidean" { squares.unary("Sqrt") } else { squares }])
}

fn expand_dims(cx: &Context) -> Outcome {
    let axis = cx.constant(1, "axis")?.ok_or_else(|| malformed("it has no axis"))?;
    cx.gives([cx.required(0)?.unsqueeze(&[axis])])
}

fn is_not_activation(name: &str) -> bool {
    !name.starts_with("activation")
}

fn convolution(cx: &Context) -> Outcome {
    let inputs: Vec<_> = cx.leading::<2>()?.into_iter().chain(cx.b.input(2)).collect();
    let sum = cx.as_standard("Conv", &inputs, is_not_activation).plus(cx.b.input(3));
    cx.gives([activated(cx, sum, cx.floats("activation_params").unwrap_or_default())?])
}

fn gemm(cx: &Context) -> Outcome {
    cx.b.require_opset(11);
    let inputs: Vec<_> = cx.leading::<2>()?.into_iter().chain(cx.b.input(2)).collect();
    let names = ["activation_alpha", "activation_beta"];
    let settings: Vec<_> = names.iter().map_while(|name| cx.float(name)).collect();
    cx.gives([activated(cx, cx.as_standard("Gemm", &inputs, is_not_activation), &settings)?])
}

fn activated<'b>(cx: &Context<'b>, x: Expr<'b>, settings: &[f32]) -> Result<Expr<'b>, NoPatch> {
    Ok(match (cx.text("activation").unwrap_or_default(), settings) {
        ("", _) => x,
        (op @ ("Relu" | "Sigmoid" | "Softplus" | "Softsign" | "Tanh"), _) => x.unary(op),
        ("Clip", &[least, most]) => x.clamp(x.literal(least.into()), x.literal(most.into())),
        (op @ ("Elu" | "HardSigmoid" | "LeakyRelu" | "ThresholdedRelu"), _) => {
            let names = if op == "HardSigmoid" { &["alpha", "beta"][..] } else { &["alpha"] };
            cx.b.op(
                op,
                &[x],
                names.iter().zip(settings).map(|(name, &it)| Attribute::new(name, it)),
            )
        }
        (op, _) => return Err(malformed(&format!("its activation `{op}` is not known"))),
    })
}

fn matmul(cx: &Context) -> Outcome {
    let operand = |position, letter: &str| {
        let mut x = cx.required(position)?;
        let [is_rotated, is_transposed] =
            ["transBatch", "trans"].map(|it| cx.flag(&format!("{it}{letter}")));
        if (is_rotated || is_transposed)
            && let rank @ 2.. = rank_of(x)?
        {
            x = if is_rotated { x.moved(0, rank - 2, rank) } else { x };
            x = if is_transposed { x.moved(rank - 1, rank - 2, rank) } else { x };
        }
        Ok(x)
    };
    let product = operand(0, "A")?.matmul(operand(1, "B")?);
    let alpha = cx.float("alpha").filter(|&alpha| alpha != 1.0);
    cx.gives([alpha.map_or(product, |alpha| product * product.literal(alpha.into()))])
}

fn group_norm(cx: &Context) -> Outcome {
    let ([x, scale, bias], groups) = (cx.leading()?, cx.count("groups")?);
    let [scale, bias] = [scale, bias].map(|it| it.cast_like(x).spread(1, 4));
    let normalize =
        |x| standardized_groups(x, groups, cx.float("epsilon").unwrap_or(1e-5)) * scale + bias;
    let output = channels_first(x, cx.int("channels_last") != Some(0), normalize)?;
    cx.gives([if cx.flag("activation") { swish(output, 1.0) } else { output }])
}

fn channels_last_convolution(cx: &Context) -> Outcome {
    let [x, weight] = cx.leading()?;
    let weight = weight.transpose(&[0, 3, 1, 2]);
    cx.gives([channels_first(x, true, |x| {
        let inputs: Vec<_> = [x, weight].into_iter().chain(cx.b.input(2)).collect();
        cx.as_standard("Conv", &inputs, |_| true)
    })?])
}
