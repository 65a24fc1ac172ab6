use trtmend_ir::builder::Expr;
use trtmend_ir::graph::Element;
use trtmend_ir::infer::{Fact, InferredNode};
use trtmend_ir::target::Feature;

use crate::engine::NoPatch::NotMine;
use crate::engine::{About, Context, Grade, Outcome, Patch, Phase, Rule, mine_if};

pub static RULE: Rule = Rule {
    about: About {
        name: "shifted-int8",
        grade: Grade::Exact,
        why: "TensorRT has no uint8 quantization, but with a zero point of 128 that is int8.",
        doc: "\
A DequantizeLinear of such weights, or of such a QuantizeLinear, is written in int8 with a zero point
of 0. The layers after it can then run in int8.",
    },
    phase: Phase::Recognize,
    repairs: &[],
    apply,
};

fn is_middle(zero: &Fact) -> bool {
    let bytes =
        zero.constant().filter(|it| it.element == Element::Uint8).and_then(|it| it.bytes.as_ref());
    bytes.is_some_and(|bytes| bytes.iter().all(|&byte| byte == 128))
}

fn apply(cx: &Context) -> Outcome {
    let b = cx.b;
    mine_if(cx.standard_op() == "DequantizeLinear" && cx.operand(2).is_some_and(is_middle))?;
    mine_if(cx.options.target.has(Feature::Quantization))?;
    let signed = |cx: &InferredNode, position| -> Option<Expr> {
        Some(b.constant(cx.operand(position)?.constant()?.with_other_sign()?))
    };
    let quantized_anew = || {
        let source = b.inferred(cx.made_by(cx.input(0)?, "QuantizeLinear")?);
        is_middle(source.operand(2)?).then_some(())?;
        let zero = signed(&source, 2)?;
        let outputs = b.copied(&source, |node| {
            node.inputs[2] = Some(zero.id);
            node.remove_attribute("output_dtype");
        });
        Some(b.value((*outputs.first()?)?))
    };
    let (input, zero) = signed(cx, 0).or_else(quantized_anew).zip(signed(cx, 2)).ok_or(NotMine)?;
    Ok(Patch::new([b.redone(input, |node| node.inputs[2] = Some(zero.id))], "now reads int8"))
}
