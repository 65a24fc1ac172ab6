//! A Loop that resizes to another size on each trip.

mod body;
mod unsized_tensor;

use body::Body;
use trtmend_ir::builder::Trip;

use super::repetition::Repetition;
use super::varying::varying_values;
use crate::engine::{
    About, Context, Evidence, Example, Grade, Harm, Outcome, Patch, Phase, Releases, Restriction,
    Rule, mine_if,
};

pub static RULE: Rule = Rule {
    about: About {
        name: "varying-resize",
        grade: Grade::ChangesRounding,
        why: "In TensorRT, a tensor in a Loop has one shape on all iterations.",
        doc: "\
Mask R-CNN resizes each mask to its box and pastes it into the image, and Keypoint R-CNN resizes each
heat map to its box and finds the peak. The resized tensor is no longer made. Instead, only those of
its elements are interpolated that end up in a tensor of a steady size.

On the way there it may be sliced, padded, joined, indexed, squeezed, unsqueezed, cast and compared
with a number. An ArgMax over it becomes a Loop over tiles of 64 by 64 elements. Any other use is declined.",
    },
    phase: Phase::Lower,
    repairs: &[RESIZE_IN_LOOP],
    apply,
};

pub const RESIZE_IN_LOOP: Restriction = Restriction {
    name: "resize-in-loop",
    ops: &["Loop"],
    applies: |cx| {
        cx.graph("body").is_some_and(|body| {
            let varying = varying_values(body);
            let resizes = body.nodes.iter().filter(|node| node.standard_op() == "Resize");
            resizes.filter_map(|node| node.input(3)).any(|sizes| varying.contains(&sizes))
        })
    },
    harm: Harm::Rejected {
        cause: "it resizes to another size on each iteration",
        remedy: "Return the tensors before they are resized, and resize them outside the engine.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r#"
g (float[N, 2] x) => (float[N, 8] y)
<int64 zero = {0}, int64[1] none = {0}, int64[1] one = {1}, int64[1] room = {8}, bool start = {1}> {
    shape = Shape(x)
    trips = Gather(shape, zero)
    y = Loop(trips, start) <body = b (int64 i, bool go) => (go, pasted) {
        row = Gather(x, i)
        size = Add(i, one)
        resized = Resize(row, "", "", size)
        rest = Sub(room, size)
        pads = Concat <axis = 0> (none, rest)
        pasted = Pad(resized, pads)
    }>
}"#,
    },
};

fn apply(cx: &Context) -> Outcome {
    let b = cx.b;
    let it = Repetition::of(cx, b)?;
    // The new body's formulas take each carried value to have the shape that it starts with.
    let mut carried = it.body.inputs.iter().skip(2).zip(&it.initial);
    mine_if(carried.all(|(&inner, first)| cx.fact(inner).shape == first.fact().shape))?;
    // Each is a result of the Loop, and an axis on which it is made as long as it could be.
    let mut overlong = Ok(Vec::new());
    let mut results = b.iterate(it.trips, it.starts, &it.initial, |trip, carried| {
        let written = Body::write(&it.body, &it.arguments(trip, carried), b);
        let (trip, axes) = match written {
            Ok((trip, axes)) => (trip, Ok(axes)),
            Err(refusal) => (
                Trip { continues: None, next: carried.into(), collected: Vec::new() },
                Err(refusal),
            ),
        };
        overlong = axes;
        trip
    });
    let overlong = overlong?;
    // The pieces of a scan output have one shape, so any trip's length is the right one.
    let lengths = results.split_off(results.len() - overlong.len());
    for ((position, axis), lengths) in overlong.into_iter().zip(lengths) {
        cx.need_data_dependent_shapes()?;
        let all = b.concat(&[lengths, results[position].length(axis)]);
        results[position] = results[position].before(axis as i64, all.element(0));
    }
    Ok(Patch::new(results, "now interpolates only into tensors of one size"))
}
