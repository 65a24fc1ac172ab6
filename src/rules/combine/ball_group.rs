use trtmend_ir::infer::Dim;
use trtmend_operators::{ball_group, ball_query, group_points};

use super::{Cloud, is_read_once, made_by};
use crate::engine::NoPatch::NotMine;
use crate::engine::{About, Context, Grade, Outcome, Patch, Phase, Rule, mine_if};
use crate::rules::operator_call::{attributes_of, call};

pub static RULE: Rule = Rule {
    about: About {
        name: "grouped-ball-query",
        grade: Grade::Exact,
        why: "TensorRT cannot fuse plugins, so a ball query, its grouping and its centring would be three passes.",
        doc: "\
A BallQuery, the GroupPoints of its own points, and the Sub of its own queries become one BallGroup. Any other node that
reads the indices must come after the Sub. Without plugins nothing is fused.",
    },
    phase: Phase::Fuse,
    repairs: &[],
    apply,
};

fn apply(cx: &Context) -> Outcome {
    mine_if(cx.standard_op() == "Sub")?;
    let [grouped, centres] = cx.terms().ok_or(NotMine)?;
    let (_, [coordinates, indices]) =
        made_by(cx, grouped, &group_points::OPERATOR).ok_or(NotMine)?;
    let hits =
        Some(indices.unwrapped()).filter(|it| it.shape() == indices.shape()).ok_or(NotMine)?;
    let (query, [points, queries]) = made_by(cx, hits, &ball_query::OPERATOR).ok_or(NotMine)?;
    let [unsqueezed] = centres.made_by(&["Unsqueeze", "Reshape"]).ok_or(NotMine)?;
    let with_last_axis = unsqueezed.shape().map(|it| [&it[..], &[Dim::from(1)]].concat().into());
    mine_if(
        is_read_once(cx, grouped)
            && centres.shape().is_some_and(|it| Some(it) == with_last_axis)
            && Cloud::of(coordinates).swapped() == Cloud::of(points)
            && Cloud::of(unsqueezed).swapped() == Cloud::of(queries),
    )?;
    // Otherwise the search would run twice.
    let is_freed = cx.readers(indices.id).count() + 1 == cx.uses.count(indices.id);
    mine_if(is_freed && (hits.id == indices.id || is_read_once(cx, hits)))?;

    let attributes = attributes_of(query, &ball_query::OPERATOR);
    let (outputs, what) =
        call(&ball_group::OPERATOR, &[points.expr(), queries.expr()], attributes, cx)?;
    let patch = Patch::new([outputs[1]], format!("and the search before it {what}")).announced();
    Ok(Patch { superseded: Some([indices.id, outputs[0].cast_like(indices.expr()).id]), ..patch })
}
