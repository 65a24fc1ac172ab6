use trtmend_ir::builder::Expr;
use trtmend_ir::graph::{Graph, Node, ValueId, source};
use trtmend_ir::infer::{Dim, FAR, Fact, Scalar, axis_from_front};
use trtmend_ir::matching::Term;

use crate::engine::NoPatch::NotMine;
use crate::engine::{About, Context, Grade, Outcome, Patch, Phase, Rule, mine_if};
use crate::rules::lower::control_flow::always_continues;

pub static RULE: Rule = Rule {
    about: About {
        name: "repeat-interleave",
        grade: Grade::Exact,
        why: "PyTorch exports `repeat_interleave` as a Loop whose pieces differ in length.",
        doc: "\
The Loop and its sequences become one Gather. Each position of the result finds its source by a
binary search in the running sum of the counts. The result's length depends on the data, which needs
trt8.5 or later.",
    },
    phase: Phase::Recognize,
    repairs: &[],
    apply,
};

fn apply(cx: &Context) -> Outcome {
    mine_if(cx.standard_op() == "ConcatFromSequence" && !cx.flag("new_axis"))?;
    let Repeat { data, counts, trips, axis } = Repeat::of(cx).ok_or(NotMine)?;
    cx.need_data_dependent_shapes()?;
    // Where the exporter lets a count be -1, as `expand` does, it means 1.
    let counts = counts.long().before(0, trips.ravel()).abs();
    Ok(Patch::new([data.gather(axis as i64, sources(counts))], "became a Gather"))
}

/// Each position of `counts`, as many times as its count says.
fn sources(counts: Expr) -> Expr {
    let (b, length) = (counts.builder, counts.length(0));
    let total = counts.reduce("ReduceSum", &[0], true);
    // No position reaches the last end, which stops a search that runs past the counts.
    let ends = b.concat(&[counts.binary("CumSum", 0), total]);
    let positions = total.min(FAR).range();
    let longest = length.fact().int().unwrap_or(FAR).max(1);
    (0..=longest.ilog2()).rev().fold(positions.zero().expand(positions.shape()), |found, bit| {
        let probe = (found + ((1 << bit) - 1)).min(length);
        b.select(ends.gather(0, probe).greater(positions), found, found + (1 << bit))
    })
}

/// A Loop that appends each of the first `trips` slices of `data`, as many times as its count says.
struct Repeat<'b> {
    data: Expr<'b>,
    counts: Expr<'b>,
    trips: Expr<'b>,
    axis: usize,
}

impl<'b> Repeat<'b> {
    fn of(cx: &Context<'b>) -> Option<Self> {
        let [list] = cx.terms()?;
        let [trips, starts, empty] = list.made_by(&["Loop"])?;
        let graph = list.producer().filter(|it| it.inputs.len() == 3)?.graph("body")?;
        let (&[trip, _, carried], &[_, given]) = (&graph.inputs[..], &graph.outputs[..]) else {
            return None;
        };
        empty.inferred(&["SequenceEmpty"])?;
        (starts.fact().int() == Some(1) && always_continues(graph, |it| cx.fact(it)))
            .then_some(())?;

        let body = Body { graph, trip, outer: list };
        let [_, piece] = body.made_by(given, "SequenceInsert").filter(|it| it[0] == carried)?;
        let [copies, merged] = body.made_by(piece, "Reshape")?;
        let [spread, shape] = body.made_by(copies, "Expand")?;
        let [slice, new_axes] = body.made_by(spread, "Unsqueeze")?;
        let (data, axis) = body.slice_of(slice)?;
        let lengths = data.shape()?;
        (axis_from_front(cx.int("axis")?, lengths.len()) == Some(axis)).then_some(())?;
        (cx.fact(new_axes).int() == Some(axis as i64 + 1)).then_some(())?;

        let [before, count, after] = body.made_by(body.without_minus_ones(shape), "Concat")?;
        let (counts, _) = body.slice_of(count).filter(|it| it.0.fact().rank() == Some(1))?;
        let [before, after, merged] = [before, after, merged].map(|it| cx.fact(it).ints());
        let before = before.filter(|it| it.len() == axis + 1)?;
        let keeps = |given: &[i64], fits: &dyn Fn(usize, i64, &Dim) -> bool| {
            given.len() == lengths.len()
                && (0..).zip(given).all(|(at, &it)| fits(at, it, &lengths[at]))
        };
        let only_repeats = keeps(&[before, after?].concat(), &|at, it, length| {
            it.abs() == 1 || at != axis && length.is(it)
        });
        let only_merges = keeps(&merged?, &|at, it, length| match at == axis {
            true => it == -1,
            false => length.is(it) || it == 0 && at < axis,
        });
        let (data, counts, trips) = (data.expr(), counts.expr(), trips.expr());
        (only_repeats && only_merges).then_some(Self { data, counts, trips, axis })
    }
}

struct Body<'b> {
    graph: &'b Graph,
    /// The iteration number.
    trip: ValueId,
    /// Any value from outside, through which the others are reached.
    outer: Term<'b>,
}

impl<'b> Body<'b> {
    fn producer(&self, value: ValueId) -> Option<&'b Node> {
        source(value, &["Identity"], |it| self.graph.producer(it)).1
    }

    /// All inputs of the node that computes `value`, if that is `op`.
    fn made_by<const N: usize>(&self, value: ValueId, op: &str) -> Option<[ValueId; N]> {
        let node = self.producer(value).filter(|it| it.standard_op() == op)?;
        node.inputs.iter().copied().collect::<Option<Vec<_>>>()?.try_into().ok()
    }

    /// The tensor and its axis, if `value` is this iteration's slice of length 1 along it.
    fn slice_of(&self, value: ValueId) -> Option<(Term<'b>, usize)> {
        let [pieces, _] = self.made_by(value, "SequenceAt").filter(|it| it[1] == self.trip)?;
        let pieces = self.outer.other(pieces);
        let [whole, sizes] = pieces.made_by(&["SplitToSequence"])?;
        let axis = pieces.inferred(&["SplitToSequence"])?.axis(0)?;
        (sizes.fill()? == Scalar::Int(1.into())).then_some((whole, axis))
    }

    /// The integer that every element of `value` is.
    fn fill(&self, value: ValueId) -> Option<i64> {
        let filled = |value| match self.producer(value) {
            Some(node) if node.standard_op() == "ConstantOfShape" => {
                Fact::stored(&node.filler()).int()
            }
            _ => self.outer.other(value).fill()?.into_int()?.known(),
        };
        match self.made_by(value, "Mul") {
            Some([left, right]) => filled(left)?.checked_mul(filled(right)?),
            None => filled(value),
        }
    }

    /// `shape`, before the `Where(shape == -1, 1, shape)` that PyTorch puts in front of an Expand.
    fn without_minus_ones(&self, shape: ValueId) -> ValueId {
        let is_all = |value, number| self.fill(value) == Some(number);
        let given = || {
            let [is_kept, ones, given] = self.made_by(shape, "Where")?;
            let [compared, minus_ones] = self.made_by(is_kept, "Equal")?;
            (compared == given && is_all(ones, 1) && is_all(minus_ones, -1)).then_some(given)
        };
        given().unwrap_or(shape)
    }
}
