use std::collections::VecDeque;

use rustc_hash::FxHashSet;
use trtmend_ir::graph::ValueId;
use trtmend_operators::ball_query::{OPERATOR, Settings};

use crate::engine::NoPatch::NotMine;
use crate::engine::{About, Context, Grade, Outcome, Patch, Phase, Rule, declined, mine_if};
use crate::rules::custom_nodes::{call, is_foreign, refuse_other_attributes};

pub static RULE: Rule = Rule {
    about: About {
        name: "ball-query-node",
        grade: Grade::ChangesRounding,
        why: "TensorRT has no ball query.",
        doc: "\
A node named `BallQuery` or `ball_query`, in any domain, with the attributes of pointnet2_ops
(`radius`, `nsample`) or of mmcv (`min_radius`, `max_radius`, `sample_num`), becomes BallQuery.

Those libraries take the points first in Python and the queries first in C++, and exports have both
orders. The queries are taken to be the input that is computed from the other, or else the one with
fewer rows. If neither shows, the node is declined with the `--map` for each order.",
    },
    phase: Phase::Translate,
    repairs: &[],
    apply,
};

/// The names of the radius and of the number of samples.
const CONVENTIONS: [(&str, &str); 2] = [("radius", "nsample"), ("max_radius", "sample_num")];

/// How many values are searched for one input among the other's sources.
const MOST_SOURCES: usize = 256;

fn apply(cx: &Context) -> Outcome {
    mine_if(matches!(cx.op.as_str(), "BallQuery" | "ball_query") && is_foreign(cx))?;
    mine_if(cx.options.mapping(cx).is_none())?;
    mine_if(!cx.options.catalog.spellings().iter().any(|it| it.matches(cx)))?;
    let (radius, samples) =
        CONVENTIONS.into_iter().find(|it| cx.attribute(it.1).is_some()).ok_or(NotMine)?;
    let (&[Some(first), Some(second)], 1) = (&cx.inputs[..], cx.outputs.len()) else {
        return Err(NotMine);
    };
    refuse_other_attributes(cx, &[radius, samples, Settings::NAMES.min_radius])?;

    let rows = |position| cx.shape(position)?.get(1)?.known();
    let (points, queries, ordinal) = match rows(0).zip(rows(1)) {
        _ if comes_from(second, first, cx) => (first, second, "second"),
        _ if comes_from(first, second, cx) => (second, first, "first"),
        Some((more, fewer)) if more > fewer => (first, second, "second"),
        Some((fewer, more)) if more > fewer => (second, first, "first"),
        _ => {
            let op = cx.qualified_op();
            return Err(declined(
                "nothing shows which of its inputs holds the queries",
                format!(
                    "If the second does, pass `--map {op}=BallQuery,radius=@{radius},\
                     samples=@{samples}`. If the first does, add `,inputs=1:0`."
                ),
            ));
        }
    };
    let names = [
        (Settings::NAMES.radius, radius),
        (Settings::NAMES.samples, samples),
        (Settings::NAMES.min_radius, Settings::NAMES.min_radius),
    ];
    let attributes = names
        .into_iter()
        .filter_map(|(ours, theirs)| Some((ours, cx.attribute(theirs)?.to_contract()?)));
    let inputs = [cx.b.value(points), cx.b.value(queries)];
    let (outputs, what) = call(&OPERATOR, &inputs, attributes, cx)?;
    let meaning = format!(
        "{} has its queries {ordinal}, and pads with the first hit, as PointNet++ does.",
        cx.qualified_op()
    );
    Ok(Patch::new(outputs, what).assuming(Some(meaning)))
}

fn comes_from(value: ValueId, source: ValueId, cx: &Context) -> bool {
    let (mut queue, mut seen) = (VecDeque::from([value]), FxHashSet::default());
    while let Some(value) = queue.pop_front().filter(|_| seen.len() < MOST_SOURCES) {
        if value == source {
            return true;
        }
        // A tensor does not come from one that only lends its shape.
        let producer = cx.producer(value).filter(|it| it.standard_op() != "Shape");
        let inputs = producer.into_iter().flat_map(|node| node.inputs.iter().flatten());
        queue.extend(inputs.filter(|&&input| seen.insert(input)));
    }
    false
}
