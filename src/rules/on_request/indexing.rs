//! Other ways to count positions, and to write to them.

use super::spelling;
use crate::engine::NoPatch::NotMine;
use crate::engine::{
    Context, Evidence, Example, Harm, Outcome, Patch, Releases, Restriction, mine_if,
};
use crate::rules::lower::layout::predicted_length::integer_range;

spelling! {
    INTEGER_RANGE, "range-of-floats", ChangesRounding, integer_range,
    "The builder cannot bound the length of a Range of floats.",
    "A Range of float32 whose start, end and step are whole constants or Casts of integers becomes a
Range of int64 and a Cast. They are the same up to 2^24, beyond which float32 skips integers."
}

spelling! {
    SCATTER_BY_COORDINATES, "scatter-elements", Exact, by_coordinates,
    "The builder rejects this ScatterElements, as it does any with more indices than data.",
    "A ScatterElements without a reduction becomes a ScatterND, with all coordinates of each element.",
    repairs: [MORE_INDICES_THAN_DATA]
}

const SCATTERS: &[&str] = &["Scatter", "ScatterElements"];

const MORE_INDICES_THAN_DATA: Restriction = Restriction {
    name: "more-indices-than-data",
    ops: SCATTERS,
    applies: |cx| {
        let excess = || {
            let axis = cx.axis(0)?;
            (cx.shape(1)?.get(axis)? - &cx.shape(0)?[axis]).known()
        };
        cx.reduction().is_none() && excess() > Some(0)
    },
    harm: Harm::Rejected {
        cause: "it has more indices than its data has elements on that axis",
        remedy: "Use ScatterND instead.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (float[2] x, int64[3] at, float[3] updates) => (float[2] y) {
    y = ScatterElements(x, at, updates)
}",
    },
};

fn by_coordinates(cx: &Context) -> Outcome {
    mine_if(SCATTERS.contains(&cx.standard_op()) && cx.reduction().is_none())?;
    let (b, [data, indices, updates]) = (cx.b, cx.leading()?);
    let (axis, rank) = cx.axis(0).zip(cx.rank(0)).ok_or(NotMine)?;
    let coordinate = |along| match along == axis {
        true => indices.long().counted_from_front(data.length(axis)),
        false => indices.positions(along, rank).expand(indices.shape()),
    };
    let places = b.stack(rank as i64, &(0..rank).map(coordinate).collect::<Vec<_>>());
    Ok(Patch::new([b.op("ScatterND", &[data, places, updates], [])], "became a ScatterND"))
}
