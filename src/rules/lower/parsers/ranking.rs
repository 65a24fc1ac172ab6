use trtmend_ir::graph::{Element, ValueId};
use trtmend_ir::infer::Dim;
use trtmend_ir::target::Feature;

use super::repairs;
use crate::engine::NoPatch::NotMine;
use crate::engine::{
    About, Context, Evidence, Example, Grade, Harm, Outcome, Patch, Releases, Restriction, mine_if,
};
use crate::rules::lower::data_dependent::selection::INTEGER_TOP_K;

repairs! {
    About {
        name: "integer-ranking",
        grade: Grade::ReliesOnBound,
        why: "The target ranks only floats.",
        doc: "\
ArgMax and ArgMin of integers look for the first place that equals the extreme. TopK runs on float32 if
its input is made of positions and constants below 2^24, which float32 holds exactly. For a dynamic axis
that needs `--max-shapes`. Other integers are left to `selection`, which sorts them.",
    },
    INTEGER_EXTREME => find_extreme,
    INTEGER_TOP_K => rank_floats,
}

const INTEGER_EXTREME: Restriction = Restriction {
    name: "integer-arg-max",
    ops: &["ArgMax", "ArgMin"],
    applies: has_integers,
    harm: Harm::Rejected {
        cause: "the target does not have it for integers",
        remedy: "Cast to float32 first.",
    },
    releases: Releases::Without(Feature::IntegerRanking),
    evidence: Evidence::Read("the parsers of TensorRT 8.4 to 8.5"),
    example: Example {
        opset: 17,
        graph: r"
g (int64[2, 3] x) => (int64[2, 1] y) {
    y = ArgMin <axis = 1> (x)
}",
    },
};

/// Every integer up to this is a float32.
const EXACT_IN_FLOAT: i64 = 1 << 24;
const DEEPEST: usize = 6;

fn has_integers(cx: &Context) -> bool {
    cx.element(0).is_some_and(Element::is_index)
}

fn find_extreme(cx: &Context) -> Outcome {
    let input = cx.required(0)?;
    let op = if cx.op == "ArgMax" { "ReduceMax" } else { "ReduceMin" };
    let is_extreme = input.equal(input.reduce(op, &[cx.int("axis").unwrap_or(0)], true));
    let place = cx.b.redone(is_extreme.float(), |node| "ArgMax".clone_into(&mut node.op));
    Ok(Patch::new([place], "now looks for where the extreme is"))
}

fn rank_floats(cx: &Context) -> Outcome {
    let (input, b) = (cx.required(0)?, cx.b);
    let mut ends = Vec::new();
    collect_ends(input.id, cx, DEEPEST, &mut ends).ok_or(NotMine)?;
    let is_exact = |(least, most)| -EXACT_IN_FLOAT <= least && most <= EXACT_IN_FLOAT;
    mine_if(ends.iter().map(Dim::stated_range).all(is_exact))?;

    let floats = input.float();
    let mut outputs = b.edited(|node| node.inputs[0] = Some(floats.id));
    outputs[0] = outputs[0].map(|values| b.value(values).cast_like(input).id);
    let is_dynamic = ends.iter().any(|end| end.known().is_none());
    Ok(Patch::of_values(outputs, "now ranks float32")
        .assuming(is_dynamic.then_some(super::WITHIN_BOUNDS)))
}

/// Adds numbers between which all of `value` lies; `None` if it is not made of such.
fn collect_ends(value: ValueId, cx: &Context, depth: usize, ends: &mut Vec<Dim>) -> Option<()> {
    let fact = cx.fact(value);
    if let Some(numbers) = fact.content.as_ref().and_then(|_| fact.integers()) {
        ends.extend(numbers);
        return Some(());
    }
    let node = cx.producer(value).filter(|_| depth > 0)?;
    let positions = match node.standard_op() {
        "Cast" | "Expand" | "Identity" | "Reshape" | "Tile" | "Unsqueeze" => 0..1,
        "Range" => 0..2,
        "Where" => 1..3,
        _ => return None,
    };
    positions.into_iter().try_for_each(|it| collect_ends(node.input(it)?, cx, depth - 1, ends))
}
