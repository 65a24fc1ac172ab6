use trtmend_ir::graph::Attribute;
use trtmend_ir::infer::Scalar;
use trtmend_ir::matching::Term;
use trtmend_operators::correlation;
use trtmend_operators::leaky_correlation::{OPERATOR, Settings};

use super::{is_read_once, made_by};
use crate::engine::NoPatch::NotMine;
use crate::engine::{About, Context, Grade, Outcome, Patch, Phase, Rule, mine_if};
use crate::rules::operator_call::{attributes_of, call};

pub static RULE: Rule = Rule {
    about: About {
        name: "activated-correlation",
        grade: Grade::ChangesRounding,
        why: "TensorRT cannot fuse a layer into a plugin, so the activation would pass over the whole cost volume again.",
        doc: "\
A Correlation and the LeakyRelu after it become one LeakyCorrelation, unless another node reads the values between them. A
Reshape, and a Mul or Div by one number, may lie between them. Without plugins nothing is fused.",
    },
    phase: Phase::Fuse,
    repairs: &[],
    apply,
};

fn apply(cx: &Context) -> Outcome {
    mine_if(cx.standard_op() == "LeakyRelu")?;
    let [mut value] = cx.terms().ok_or(NotMine)?;
    let (mut scale, mut reshape) = (1.0, None);
    loop {
        mine_if(is_read_once(cx, value))?;
        if let Some((source, factor)) = scaled(value) {
            (value, scale) = (source, scale * factor);
        } else if let Some([source, shape]) =
            value.made_by(&["Reshape"]).filter(|_| reshape.is_none())
        {
            (reshape, value) = (value.producer().map(|it| (it, shape)), source);
        } else {
            break;
        }
    }
    let (node, inputs) = made_by::<2>(cx, value, &correlation::OPERATOR).ok_or(NotMine)?;
    let mut attributes = attributes_of(node, &correlation::OPERATOR);
    attributes.push((Settings::NAMES.scale, (scale as f32).into()));
    attributes.push((Settings::NAMES.negative_slope, cx.float("alpha").unwrap_or(0.01).into()));
    let (outputs, what) =
        call(&OPERATOR, &inputs.map(Term::expr), attributes, cx).or(Err(NotMine))?;
    let result = reshape.map_or(outputs[0], |(node, shape)| {
        let allows_zero = node.flag("allowzero").then(|| Attribute::new("allowzero", 1));
        cx.b.op("Reshape", &[outputs[0], shape.expr()], allows_zero)
    });
    Ok(Patch::new([result], format!("and the correlation before it {what}")).announced())
}

/// What `value` is a multiple of, and by which factor.
fn scaled(value: Term<'_>) -> Option<(Term<'_>, f64)> {
    let products = value.either_way("Mul").map(|it| (it, 1));
    let mut pairs = products.chain(value.made_by(&["Div"]).map(|it| (it, -1)));
    pairs.find_map(|([source, number], power)| match number.fill()? {
        Scalar::Float(number) if source.shape()? == value.shape()? => {
            Some((source, number.powi(power)))
        }
        _ => None,
    })
}
