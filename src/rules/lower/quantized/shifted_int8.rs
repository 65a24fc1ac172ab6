use trtmend_ir::builder::{Builder, Expr};
use trtmend_ir::graph::Element;
use trtmend_ir::infer::{Fact, Site};
use trtmend_ir::target::Feature;

use crate::report::Grade;
use crate::rules::NoPatch::NotMine;
use crate::rules::{About, Context, Outcome, Patch, Rule, mine_if};

pub static RULE: Rule = Rule {
    about: About {
        name: "shifted-int8",
        grade: Grade::Exact,
        why: "TensorRT has no uint8 quantization, but with a zero point of 128 that is int8.",
        doc: "\
A DequantizeLinear of such weights, or of such a QuantizeLinear, is written in int8 with a zero point
of 0. The layers after it can then run in int8.",
    },
    repairs: &[],
    apply,
};

fn is_middle(zero: &Fact) -> bool {
    let bytes =
        zero.constant().filter(|it| it.element == Element::Uint8).and_then(|it| it.bytes.as_ref());
    bytes.is_some_and(|bytes| bytes.iter().all(|&byte| byte == 128))
}

fn apply(site: &Site, b: &Builder, context: &Context) -> Outcome {
    mine_if(site.standard_op() == "DequantizeLinear" && site.operand(2).is_some_and(is_middle))?;
    mine_if(context.options.target.has(Feature::Quantization))?;
    let signed = |site: &Site, position| -> Option<Expr> {
        Some(b.constant(site.operand(position)?.constant()?.with_other_sign()?))
    };
    let quantized_anew = || {
        let source = b.site(context.placed.made_by(site.input(0)?, "QuantizeLinear")?);
        is_middle(source.operand(2)?).then_some(())?;
        let zero = signed(&source, 2)?;
        let outputs = b.copied(&source, |node| {
            node.inputs[2] = Some(zero.id);
            node.remove_attribute("output_dtype");
        });
        Some(b.value((*outputs.first()?)?))
    };
    let (input, zero) =
        signed(site, 0).or_else(quantized_anew).zip(signed(site, 2)).ok_or(NotMine)?;
    Ok(Patch::new([b.redone(input, |node| node.inputs[2] = Some(zero.id))], "now reads int8"))
}
