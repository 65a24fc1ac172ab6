//! Operators that select or sort elements by their values.

use trtmend_ir::builder::Expr;
use trtmend_ir::graph::Element;
use trtmend_ir::infer::RESHAPES;
use trtmend_ir::target::{Feature, LARGEST_TOP_K};
use trtmend_operators::common::order::{order_of_rows, without_nan};
use trtmend_operators::sort::{OPERATOR, Settings};
use trtmend_sdk::Route;

use crate::engine::{
    Context, Evidence, Example, Harm, Outcome, Patch, Releases, Restriction, axis_of, malformed,
};
use crate::rules::formulas::formulas;
use crate::rules::operator_call::call;

formulas! {
    name: "selection",
    grade: Exact,
    why: "The target lacks this way to select or sort by value.",
    doc: "\
A length that depends on the data comes from one Slice at the end, which needs trt8.5 or later.
In standard operators, sorting is a Loop of about log2(N)^2 / 2 passes, and equal values keep their order.",
    also: [LONG_TOP_K, COMPUTED_K, INTEGER_TOP_K],
    "Compress" => compress, "NonZero and Gather";
    "NonZero" => non_zero, "CumSum, ScatterND and Slice";
    "TopK" => |cx| top_k(cx), "a sort, which for a K past 3840 is the Sort plugin";
    "Unique" => unique, "a sort, and the places where it changes";
}

const LONG_TOP_K: Restriction = Restriction {
    name: "long-top-k",
    ops: &["TopK"],
    applies: may_take_too_many,
    harm: Harm::Rejected {
        cause: "TensorRT's TopK stops at K = 3840",
        remedy: "Take fewer elements, or sort outside the engine.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (float[3841] x) => (float[3841] y, int64[3841] order)
<int64[1] k = {3841}> {
    y, order = TopK(x, k)
}",
    },
};

const COMPUTED_K: Restriction = Restriction {
    name: "computed-top-k",
    ops: &["TopK"],
    applies: |cx| cx.operand(1).is_some_and(|k| k.constant().is_none()),
    harm: Harm::Rejected {
        cause: "the target's TopK needs a constant K",
        remedy: "Make K a constant.",
    },
    releases: Releases::Without(Feature::ComputedTopK),
    evidence: Evidence::Read("the parser of TensorRT 8.5"),
    example: Example {
        opset: 11,
        graph: r"
g (float[3] x, int64[1] k) => (float[?] y, int64[?] order) {
    y, order = TopK(x, k)
}",
    },
};

pub const INTEGER_TOP_K: Restriction = Restriction {
    name: "integer-top-k",
    ops: &["TopK"],
    applies: |cx| cx.element(0).is_some_and(Element::is_index),
    harm: Harm::Rejected {
        cause: "the target's TopK takes no integers",
        remedy: "Cast to float32 first.",
    },
    releases: Releases::Without(Feature::IntegerRanking),
    evidence: Evidence::Read("the parsers of TensorRT 7.2 to 8.5"),
    example: Example {
        opset: 17,
        graph: r"
g (int64[2, 3] x) => (int64[2, 2] y, int64[2, 2] at)
<int64[1] k = {2}> {
    y, at = TopK(x, k)
}",
    },
};

fn may_take_too_many(cx: &Context) -> bool {
    let stated = |value| Some(cx.fact(value).integers()?.first()?.stated_range().1);
    // `min(length, 4096)` is how models keep the best few thousand.
    let most = |k| match cx.source(k, RESHAPES).1.filter(|it| it.standard_op() == "Min") {
        Some(min) => min.inputs.iter().flatten().filter_map(|&it| stated(it)).min(),
        None => stated(k),
    };
    let most = cx.int("k").or_else(|| most(cx.input(1)?));
    most.is_some_and(|most| most > LARGEST_TOP_K && most < i64::MAX)
}

/// Where a bool vector is true.
pub fn places_of(mask: Expr) -> Expr {
    mask.unary("NonZero").squeeze(&[0])
}

fn compress(cx: &Context) -> Outcome {
    cx.need_data_dependent_shapes()?;
    let [data, mask] = cx.leading()?;
    let (data, axis) = cx.int("axis").map_or_else(|| (data.ravel(), 0), |axis| (data, axis));
    cx.gives([data.gather(axis, places_of(mask))])
}

const MOST_IN_A_SHAPE: i64 = 64;

fn non_zero(cx: &Context) -> Outcome {
    cx.need_data_dependent_shapes()?;
    let ((input, rank), b) = (cx.ranked()?, cx.b);
    cx.lacks(rank == 0, "a scalar, about which runtimes disagree")?;
    let flat = input.ravel();
    let is_kept = match flat.fact().element {
        Some(Element::Bool) => flat,
        _ => !flat.widened().equal(flat.widened().literal(0.0)),
    };
    // TensorRT-RTX fails an assertion when it cuts exactly as many integers as a shape may have.
    let is_kept = match flat.length(0).fact().int() {
        Some(size) if size == MOST_IN_A_SHAPE || size * rank as i64 == MOST_IN_A_SHAPE => {
            b.concat(&[is_kept.widened(), b.ints(&[0]).cast(Element::Int32)]).cast(Element::Bool)
        }
        _ => is_kept,
    };
    let (size, ranks) = (is_kept.length(0), is_kept.running_count(0).long());
    // The others all land in one more slot, which is cut off.
    let packed =
        b.scalar(0).expand(size + 1).place(b.select(is_kept, ranks - 1, size), size.range());
    let lengths = input.lengths(rank);
    let index = |axis: usize| match axis + 1 == rank {
        true => packed,
        false => packed / b.volume(&lengths[axis + 1..]).max(1),
    };
    let index =
        |axis| if axis == 0 { index(0) } else { index(axis).remainder(lengths[axis].max(1)) };
    let indices = b.stack(0, &(0..rank).map(index).collect::<Vec<_>>());
    let count = b.concat(&[b.ints(&[0]), ranks]).gather(0, size);
    cx.gives([indices.before(1, count)])
}

fn top_k<'b>(cx: &Context<'b>) -> Outcome {
    let ((input, rank), b) = (cx.ranked()?, cx.b);
    let axis = axis_of(cx.int("axis").unwrap_or(-1), rank)?;
    let k =
        cx.int("k").map(|k| b.ints(&[k])).or(b.input(1)).ok_or_else(|| malformed("it has no K"))?;
    let rows = input.moved(axis, rank - 1, rank);
    let (values, length) = (rows.widened().ravel(), rows.length(rank - 1));
    let has_kernel = matches!(
        cx.element(0),
        Some(Element::Float | Element::Float16 | Element::Int32 | Element::Int64)
    );
    if has_kernel && may_take_too_many(cx) && cx.options.route() != Route::StandardOperators {
        let descending =
            (Settings::NAMES.descending, i64::from(cx.int("largest") != Some(0)).into());
        let (sorted, what) = call(&OPERATOR, &[rows.flatten(rank as i64 - 1)], [descending], cx)?;
        let first = |it: Expr<'b>| {
            it.reshape(rows.shape()).before(rank as i64 - 1, k).moved(rank - 1, axis, rank)
        };
        return Ok(Patch::new([first(sorted[0]), first(sorted[1].long())], what));
    }
    let mut keys = without_nan(b, values.unsqueeze(&[1]));
    if cx.int("largest") != Some(0) {
        // The least integer has no negative.
        let is_float = values.fact().element.is_some_and(Element::is_float);
        keys = keys.literal(if is_float { 0.0 } else { -1.0 }) - keys;
    }
    let row = (values.length(0).range() / length.max(1)).cast_like(keys).unsqueeze(&[1]);
    let order = order_of_rows(b, b.join(1, &[row, keys])).reshape(rows.shape());
    let order = order.before(rank as i64 - 1, k);
    let results = [rows.ravel().gather(0, order), order.remainder(length.max(1))];
    cx.gives(results.map(|result| result.moved(rank - 1, axis, rank)))
}

fn unique(cx: &Context) -> Outcome {
    cx.need_data_dependent_shapes()?;
    let (input, b) = (cx.required(0)?, cx.b);
    let (data, axis, rank) = match cx.int("axis") {
        Some(axis) => cx.ranked().and_then(|(_, rank)| Ok((input, axis_of(axis, rank)?, rank)))?,
        None => (input.ravel(), 0, 1),
    };
    let keys = without_nan(b, data.widened().moved(axis, 0, rank).flatten(1));
    let (size, order) = (keys.length(0), order_of_rows(b, keys));
    let (positions, sorted) = (size.range(), keys.gather(0, order));
    let differs = (!sorted.equal(sorted.gather(0, (positions - 1).max(0)))).any(1);
    let starts_run = positions.equal(0).or(differs);

    // Everything is first worked out for each element, in the data's own order.
    let unsorted = |it| positions.place(order, it);
    let run = starts_run.running_count(0).long() - 1;
    let starts = size.expand(size + 2).place(b.select(starts_run, run, size + 1), positions);
    let counts = unsorted(starts.gather(0, run + 1) - starts.gather(0, run));
    let (firsts, inverse) = if cx.int("sorted") == Some(0) {
        let first = unsorted(order.gather(0, starts.gather(0, run)));
        let is_first = first.equal(positions);
        (places_of(is_first), is_first.running_count(0).long().gather(0, first) - 1)
    } else {
        (order.gather(0, places_of(starts_run)), unsorted(run))
    };
    cx.gives([data.gather(axis as i64, firsts), firsts, inverse, counts.gather(0, firsts)])
}
