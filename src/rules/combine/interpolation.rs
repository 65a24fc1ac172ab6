use trtmend_ir::graph::Element;
use trtmend_ir::infer::{Scalar, reduced_axes};
use trtmend_ir::matching::Term;
use trtmend_operators::nearest_interpolate::{OPERATOR, Settings};
use trtmend_operators::{three_interpolate, three_nn};

use super::{is_read_once, made_by};
use crate::engine::NoPatch::NotMine;
use crate::engine::{About, Context, Grade, Outcome, Patch, Phase, Rule, mine_if};
use crate::rules::operator_call::{call, is_call};

pub static RULE: Rule = Rule {
    about: About {
        name: "interpolated-neighbours",
        grade: Grade::ChangesRounding,
        why: "TensorRT cannot fuse plugins, so the weights between ThreeNN and ThreeInterpolate would be passes of their own.",
        doc: "\
ThreeNN, the float32 weights `r / sum(r)` with `r = 1 / (distance + epsilon)`, and ThreeInterpolate become one NearestInterpolate,
unless another node reads the neighbours or the weights. Without plugins nothing is fused.",
    },
    phase: Phase::Fuse,
    repairs: &[],
    apply,
};

fn apply(cx: &Context) -> Outcome {
    mine_if(is_call(cx, &three_interpolate::OPERATOR))?;
    let [features, indices, weights] = cx.terms().ok_or(NotMine)?;
    let (distances, epsilon) = weighted(cx, weights).ok_or(NotMine)?;
    let [found] = distances.made_by(&["Sqrt"]).unwrap_or([distances]);
    let (search, [queries, points]) = made_by(cx, found, &three_nn::OPERATOR).ok_or(NotMine)?;
    let (is_squared, is_rooted) =
        (search.flag(three_nn::Settings::NAMES.squared), found.id != distances.id);
    let neighbours = indices.unwrapped();
    mine_if(
        search.outputs == [Some(found.id), Some(neighbours.id)]
            && indices.shape() == neighbours.shape()
            && (is_squared || !is_rooted)
            // An index past the features reads 0 there, but the fused operator has one length for both.
            && features.length(2).is_some_and(|it| Some(it) == points.length(1))
            && [found, distances, indices, neighbours].into_iter().all(|it| is_read_once(cx, it)),
    )?;
    let attributes = [
        (Settings::NAMES.epsilon, epsilon.into()),
        (Settings::NAMES.squared, i64::from(is_squared && !is_rooted).into()),
    ];
    let (outputs, what) =
        call(&OPERATOR, &[points, queries, features].map(Term::expr), attributes, cx)
            .or(Err(NotMine))?;
    Ok(Patch::new(outputs, format!("and the search before it {what}")).announced())
}

/// The distances and the epsilon from which PointNet++ computes `weights`.
fn weighted<'a>(cx: &Context, weights: Term<'a>) -> Option<(Term<'a>, f32)> {
    let [closeness, total] = weights.made_by(&["Div"])?;
    let ([summed], sum) = (total.made_by(&["ReduceSum"])?, total.inferred(&["ReduceSum"])?);
    (summed.id == closeness.id && reduced_axes(&sum)? == [2] && total.fact().rank() == Some(3))
        .then_some(())?;

    let is_one = |it: Term| it.fill() == Some(Scalar::Float(1.0));
    // PyTorch writes `1.0 / x` as a Reciprocal times 1.
    let inverse =
        closeness.either_way("Mul").find(|it| is_one(it[1])).map_or(closeness, |it| it[0]);
    let divisor = inverse.made_by(&["Div"]).filter(|it| is_one(it[0])).map(|[_, it]| [it]);
    let [guarded] = divisor.or(inverse.made_by(&["Reciprocal"]))?;
    let (distances, epsilon) =
        guarded.either_way("Add").find_map(|[it, epsilon]| match epsilon.fill()? {
            Scalar::Float(epsilon) => Some((it, epsilon as f32)),
            Scalar::Int(_) => None,
        })?;
    let is_private = [weights, total, guarded].into_iter().all(|it| is_read_once(cx, it))
        && cx.uses.count(closeness.id) == 2
        && (inverse.id == closeness.id || is_read_once(cx, inverse));
    (is_private
        && weights.fact().element == Some(Element::Float)
        && weights.shape()? == distances.shape()?)
    .then_some((distances, epsilon))
}
