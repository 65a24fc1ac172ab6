use trtmend_ir::infer::Dim;
use trtmend_ir::target::MOST_AXES;

use crate::engine::NoPatch::NotMine;
use crate::engine::{About, Context, Grade, Outcome, Patch, Phase, Restriction, Rule, declined};

pub static RULE: Rule = Rule {
    about: About {
        name: "tile",
        grade: Grade::Exact,
        why: "TensorRT 7 fails on Tile with \"Output size must be less than or equal to input size\".",
        doc: "\
For targets before 8.0, Tile becomes Expand. An axis of length 1 is expanded directly. Any other
gets a new axis in front, which is expanded and then merged with it by a Reshape. Counts and
lengths may be dynamic.

Where that would pass TensorRT's 8 axes, it is done in several steps. A tensor that already has 8
is declined.",
    },
    phase: Phase::Lower,
    repairs: &[Restriction::missing(&["Tile"])],
    apply,
};

fn apply(cx: &Context) -> Outcome {
    let b = cx.b;
    let (mut tiled, repeats) = b.input(0).zip(b.input(1)).ok_or(NotMine)?;
    let unknown_counts = || Some((0..cx.rank(0)?).map(|_| Dim::some_length()).collect());
    let Some(counts) = repeats.fact().integers().or_else(unknown_counts) else {
        return Err(declined("its rank is not known", "Declare the shapes of the model's inputs."));
    };
    let rank = counts.len();
    let count = |axis: usize| {
        counts[axis].known().map_or_else(|| repeats.element(axis), |it| b.ints(&[it]))
    };
    let is_unit =
        |axis: &usize| cx.shape(0).and_then(|it| it.get(*axis)).is_some_and(|it| it.is(1));
    let (unit, other): (Vec<_>, Vec<_>) =
        (0..rank).filter(|&it| !counts[it].is(1)).partition(is_unit);
    if rank >= MOST_AXES && !other.is_empty() {
        return Err(declined("it has no axis to spare", "Merge two axes before the repeat."));
    }

    for group in other.chunks(MOST_AXES.saturating_sub(rank).max(1)) {
        let mut spread_counts = Vec::new();
        let mut new_axes = Vec::new();
        for axis in 0..rank {
            if group.contains(&axis) {
                new_axes.push(spread_counts.len() as i64);
                spread_counts.push(count(axis));
            }
            spread_counts.push(b.ints(&[1]));
        }
        let length =
            |it| if group.contains(&it) { tiled.length(it) * count(it) } else { tiled.length(it) };
        let merged: Vec<_> = (0..rank).map(length).collect();
        tiled = tiled.unsqueeze(&new_axes).expand(b.concat(&spread_counts)).shaped(&merged);
    }
    if !unit.is_empty() {
        let factor = |axis| if unit.contains(&axis) { count(axis) } else { b.ints(&[1]) };
        tiled = tiled.expand(b.concat(&(0..rank).map(factor).collect::<Vec<_>>()));
    }
    let what =
        if other.is_empty() { "became an Expand" } else { "became Unsqueeze, Expand and Reshape" };
    Ok(Patch::new([tiled], what))
}
